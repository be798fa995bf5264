// A language's runtime in one live process, read from outside.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/event/event.hpp"
#include "common/event/summary.hpp"
#include "common/symbols/runtimes/runtime_process.hpp"
#include "common/symbols/unwind/stack_walker.hpp"

namespace tsuite {

class HeapStacks;
struct SyscallState;

/// A reader answers only what it is sure of, and overrides only what its runtime has. It is made as soon as
/// the binary is mapped, which may be before the runtime has started.
class Runtime {
 public:
  struct NamedThread {
    LocalTid tid = LocalTid::none;
    std::string name;
  };
  /// How a frame is left: for its caller's, or not at all.
  struct Step {
    Cursor caller;
    std::optional<Walk::End> end;
  };

  virtual ~Runtime() = default;

  // The walker asks these two of every frame. `memory` may be an old copy of the thread's stack.

  /// Appends the functions that the cursor's frame stands for, innermost first, and there may be none. False
  /// leaves the frame its native name.
  virtual bool name_frame(const Cursor& /*cursor*/, const CodeSite& /*site*/, ThreadMemory& /*memory*/,
                          std::vector<FrameId>& /*frames*/) {
    return false;
  }
  /// Nothing leaves the frame to its unwind rule or frame pointer.
  virtual std::optional<Step> leave_frame(const Cursor& /*cursor*/, const CodeSite& /*site*/,
                                          ThreadMemory& /*memory*/) {
    return std::nullopt;
  }

  /// Where each waiter sleeps on a futex in its own stack: the address of the lock that it waits for.
  virtual std::optional<std::uint64_t> lock_behind(std::uint64_t /*futex*/, ThreadMemory& /*memory*/) {
    return std::nullopt;
  }
  /// For frames that are not on the thread's stack. It is the same each time.
  virtual std::shared_ptr<HeapStacks> heap_stacks() { return nullptr; }

  // These are of the present moment.

  virtual std::vector<NamedThread> thread_names() { return {}; }
  /// Who holds the runtime's lock that a thread is asleep on.
  virtual std::optional<LocalTid> lock_owner(LocalTid /*waiter*/, const SyscallState& /*call*/) {
    return std::nullopt;
  }
  /// Appends the RuntimePause and TaskSample events since the last time. The caller sets their time, and
  /// asks some 50 times a second, or less often if that is dear. One of a single thread has its LocalTid in
  /// `tid`.
  virtual void read_waits(Nanos /*now*/, std::vector<Event>& /*events*/) {}
  /// The same at an edge of the window, where a reader that samples catches up on all that it has put off.
  virtual void read_all_waits(Nanos now, std::vector<Event>& events) { read_waits(now, events); }

  /// What it could not read, such as a version that it does not know.
  virtual std::vector<Warning> doubts() { return {}; }
};

/// The reader for the runtime in the process's binary, which must outlive it. Null if there is none.
std::unique_ptr<Runtime> find_runtime(RuntimeProcess& process);

}  // namespace tsuite
