// Turns what a sample holds into stacks and calls in the Catalog.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/event/event.hpp"

namespace tsuite {

/// A mapping of a process, from PERF_RECORD_MMAP, MMAP2 or /proc.
struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t file_offset = 0;
  std::string path;
  std::string build_id;  // in hexadecimal; a record has this or the device and inode
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  std::uint64_t inode = 0;
  bool executable = true;
};

/// The parts of a perf sample that describe a stack.
struct RawStack {
  LocalTid pid = LocalTid::none;
  LocalTid tid = LocalTid::none;
  /// As perf gives it: leaf first, with its context markers. A sample without a chain passes a marker and its
  /// IP.
  std::span<const std::uint64_t> callchain;
  /// The user registers in `register_mask`, lowest bit first; empty for kernel and 32-bit threads.
  std::uint64_t register_mask = 0;
  std::span<const std::uint64_t> registers;
  /// Memory from the stack pointer up. With it the user frames are unwound; without, they are the chain's.
  std::span<const std::byte> memory;
};

/// Follows the address spaces of processes, so it must be told of changes and samples in time order.
class Symbolizer {
 public:
  struct Options {
    /// The processes are on this machine now: /proc gives their mappings, files, descriptors and the
    /// kernel's symbols, each when first needed. Otherwise a file is used only if its build id matches.
    bool live = false;
    std::string kallsyms;
    std::string symfs;
  };
  struct Resolved {
    StackId stack = StackId::none;
    CallId call = CallId::none;
  };

  Symbolizer(const Options& options, Catalog& catalog);
  ~Symbolizer();

  /// The values for `sample_regs_user` on this machine: for unwinding, and for a call's arguments alone.
  static std::uint64_t unwind_registers();
  static std::uint64_t argument_registers();

  /// Reads a live process's mappings now, while it is certain to be there.
  void load_process(LocalTid pid);
  void on_mapping(LocalTid pid, const Mapping& mapping);
  void on_fork(LocalTid parent, LocalTid child);
  void on_exec(LocalTid pid);
  /// The last thread of the process has gone.
  void on_exit(LocalTid pid);
  /// Kernel symbols that came inside a trace file, in the layout of /proc/kallsyms.
  void set_kernel_symbols(std::string text);

  /// The tracer's own frames are left out. The call is found only in a live run, and needs the registers.
  Resolved resolve(const RawStack& raw_stack);
  /// Reads a live, sleeping thread through /proc without stopping it. Nothing if it runs or is gone.
  /// Its memory is read, for user frames, only with `unwind_user`.
  std::optional<Resolved> read_sleeper(LocalTid pid, LocalTid tid, bool unwind_user);
  /// "name" or "name+0x40" for an address inside one of the kernel's data symbols.
  NameId kernel_data_symbol(std::uint64_t address);

  /// What went wrong so far, such as hidden kernel symbols.
  std::vector<Doubt> doubts();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tsuite
