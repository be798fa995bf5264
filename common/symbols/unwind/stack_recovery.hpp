// Carries on where unwinding has to stop, from the memory of the live thread. What it adds is inferred.
#pragma once

#include "common/symbols/unwind/call_checker.hpp"
#include "common/symbols/unwind/stack_walker.hpp"

namespace tsuite {

class StackRecovery {
 public:
  StackRecovery(const Architecture& architecture, ProcessImage& process, LocalTid tid, ThreadMemory& memory);

  /// For a walk that ran off the end of a sample's copy. The thread has run on since, so its outer frames
  /// are taken only if they still join the copy's, and reach the entry point.
  void complete(Walk& walk);
  /// For a walk that needs a register which /proc does not give: searches the stack for the caller.
  void scan(Walk& walk);

 private:
  std::optional<Walk> read_outer_frames(const Walk& walk);
  bool still_called_from_there(const Cursor& cursor);
  std::optional<Walk> try_frame_record(const Walk& walk, std::uint64_t slot, std::uint64_t return_address);
  std::optional<Walk> try_hidden_caller(const Walk& walk, std::uint64_t slot, std::uint64_t return_address);

  const Architecture& architecture_;
  ProcessImage& process_;
  LocalTid tid_;
  ThreadMemory& memory_;
  StackWalker walker_;
  CallChecker calls_;
};

}  // namespace tsuite
