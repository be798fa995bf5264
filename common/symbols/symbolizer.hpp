// Turns what a sample holds into stacks and calls in the Catalog.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/event/event.hpp"
#include "common/event/summary.hpp"
#include "common/frames/syscalls.hpp"
#include "common/symbols/process/mapping.hpp"

namespace tsuite {

class Runtime;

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
  /// Of a live sample, by monotonic_now().
  std::optional<Nanos> taken_at;
  /// Leaves out what the interrupt landed on, which tells nothing and is new nearly every time.
  bool of_interrupt = false;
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
    bool frugal = false;  // see DescriptorNames
  };
  struct Resolved {
    StackId stack = StackId::none;
    CallId call = CallId::none;
    Syscall syscall;
    /// Where in the thread's stack the return addresses lay. Valid until the next stack is resolved.
    std::span<const std::uint64_t> return_slots;
  };

  /// Throws Error if `kallsyms` or `symfs` cannot be read.
  Symbolizer(const Options& options, Catalog& catalog);
  ~Symbolizer();

  /// The value for `sample_regs_user` on this machine.
  static std::uint64_t unwind_registers();

  /// Reads a live process's mappings now, while it is certain to be there.
  void load_process(LocalTid pid);
  /// Looks for its runtime too, so that the reader has seen it before its first sample. That reads its
  /// memory.
  void meet_runtime(LocalTid pid);
  /// True if it takes the place of code.
  bool on_mapping(LocalTid pid, const Mapping& mapping);
  void on_fork(LocalTid parent, LocalTid child);
  void on_exec(LocalTid pid);
  /// The last thread of the process has gone.
  void on_exit(LocalTid pid);
  /// Kernel symbols that came inside a trace file, in the layout of /proc/kallsyms.
  void set_kernel_symbols(std::string text);
  /// Lets `kallsyms` be relocated, and this machine's symbols be used if it runs that very kernel.
  void set_recorded_kernel(const RecordedKernel& kernel);
  /// The recording machine, as uname names it. Stack copies of x86-64 and arm64 can be unwound anywhere.
  void set_architecture(std::string_view machine);
  /// Used for a binary that is not at hand. Give them before the first sample.
  void add_carried_symbols(const CarriedSymbols& symbols);

  /// The tracer's own frames are left out. The call is found only in a live run, and needs the registers.
  Resolved resolve(const RawStack& raw_stack);
  /// For a live sample with registers, but without the kernel's stack that would tell its system call.
  CallId call_of(const RawStack& raw_stack, Syscall syscall);
  /// The call that a live thread's code makes just before `pc`. Nothing unless it is a constant.
  std::optional<Syscall> syscall_before(const RawStack& raw_stack, std::uint64_t pc);
  /// Reads a live, sleeping thread through /proc without stopping it. Nothing if it runs or is gone.
  /// Its memory is read, for user frames, only with `unwind_user`.
  std::optional<Resolved> read_sleeper(LocalTid pid, LocalTid tid, bool unwind_user);
  /// "name" or "name+0x40" for an address inside one of the kernel's data symbols.
  NameId kernel_data_symbol(std::uint64_t address);
  /// Reads the kernel's symbols now, rather than at their first use.
  void load_kernel_symbols();

  /// A live process's language runtime is looked for once it is met or one of its stacks is unwound, so that
  /// no other process's memory is read. The readers are valid until the next fork, exec, exit or stack.
  Runtime* runtime_of(LocalTid pid) const;
  std::vector<std::pair<LocalTid, Runtime*>> runtimes() const;

  /// What went wrong so far, such as hidden kernel symbols.
  std::vector<Warning> doubts() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tsuite
