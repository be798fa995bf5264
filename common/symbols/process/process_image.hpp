// Each process's code and data, as they were at the point that the trace has reached.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/event/summary.hpp"
#include "common/symbols/elf/binary.hpp"
#include "common/symbols/process/address_space.hpp"
#include "common/symbols/process/jit_map.hpp"

namespace tsuite {

class JitDump;
class LiveProcess;
class Runtime;

class ProcessImage {
 public:
  /// What all of a trace's processes have in common.
  struct Machine {
    bool live;
    std::string symfs;
    Catalog& catalog;
    BinaryCache binaries;
    std::uint64_t refused_jit_maps = 0;
    std::uint64_t ended_processes = 0;
    std::set<ProcessImage*> with_runtimes;
    std::vector<Warning> runtime_doubts;  // of the processes that have ended

    std::vector<Warning> all_runtime_doubts() const;
  };
  /// The frames outside a frame, leaf first, by a hash of its address and stack pointer. None if they varied.
  using OuterFrames = HashMap<std::uint64_t, std::vector<FrameId>>;

  ProcessImage(LocalTid pid, Machine& machine);
  ProcessImage(LocalTid pid, const ProcessImage& parent);
  ~ProcessImage();

  LocalTid pid() const { return pid_; }
  /// Since it was first met.
  Nanos age() const { return monotonic_now() - met_; }
  /// Of the whole trace.
  std::uint64_t ended_processes() const { return machine_.ended_processes; }

  void map(const Mapping& mapping) { map(mapping, pid_); }
  /// Adds from /proc what is not known yet. `tid` is a thread to ask if the first one has exited.
  void load(LocalTid tid);
  /// Loads again if a live process has nothing at an address that it is known to use; but not often.
  void expect_mapped(std::uint64_t address, LocalTid tid);

  const AddressSpace& space() const { return *space_; }
  /// Nothing unless there is code at the address. With an `architecture`, the site has its unwind rule.
  std::optional<CodeSite> site(std::uint64_t address, bool return_address, const Architecture* architecture);
  bool is_code(std::uint64_t address) const;
  /// Stands for a frame that is known to be missing.
  FrameId unknown_frame() { return machine_.catalog.intern(Frame()); }
  std::optional<AddressRange> function_at(std::uint64_t address) const;

  struct Variable {
    std::string name;  // empty if it has no symbol
    std::string_view path;
  };
  /// Nothing outside the data of a program or library.
  std::optional<Variable> variable_at(std::uint64_t address) const;

  /// "[heap]", "[anon]", "[stack]" or a path.
  std::string_view name_of(const Region& region);

  /// The reader of a live process's language runtime; null if it has none. It reads the process's memory.
  Runtime* runtime() { return unexamined_.empty() ? runtime_.get() : seek_runtime(); }
  /// Null too if nobody has asked for it yet.
  Runtime* known_runtime() const { return runtime_.get(); }

  /// Shared with forked children, whose stacks lie at the same addresses.
  OuterFrames& outer_frames() { return *outer_frames_; }

 private:
  void map(Mapping mapping, LocalTid user);
  JitMap& jit_map();
  Runtime* seek_runtime();
  CodeSite jit_site(std::uint64_t address, bool return_address);

  LocalTid pid_;
  Machine& machine_;
  std::shared_ptr<AddressSpace> space_;  // shared with relatives until one of them maps something
  std::shared_ptr<OuterFrames> outer_frames_;
  std::vector<std::uint64_t> unexamined_;  // where the binaries start that may hold a runtime
  std::unique_ptr<LiveProcess> runtime_process_;
  std::unique_ptr<Runtime> runtime_;
  std::optional<JitMap> jit_map_;
  std::shared_ptr<JitDump> jit_dump_;
  Nanos next_load_;
  Nanos met_ = monotonic_now();
  std::optional<std::uint64_t> heap_start_;
};

/// The processes of a trace, through their forks, execs and exits.
class ProcessTable {
 public:
  ProcessTable(bool live, const std::string& symfs, Catalog& catalog);

  /// A live process is read from /proc when it is first met.
  ProcessImage& find(LocalTid pid, LocalTid tid);
  /// See ProcessImage::known_runtime().
  Runtime* runtime_of(LocalTid pid) const;
  void fork(LocalTid parent, LocalTid child);
  void exec(LocalTid pid);
  void exit(LocalTid pid) { machine_.ended_processes += processes_.erase(pid); }

  ProcessImage::Machine& machine() { return machine_; }

 private:
  struct Entry {
    std::unique_ptr<ProcessImage> image;
    bool gone = false;  // at the last sweep
  };
  ProcessImage& add(std::unique_ptr<ProcessImage> image);
  void sweep();

  ProcessImage::Machine machine_;
  HashMap<LocalTid, Entry> processes_;
  std::size_t until_sweep_;
};

}  // namespace tsuite
