// Finds who holds the lock that a live thread sleeps on, without stopping either.
#pragma once

#include <optional>
#include <vector>

#include "common/linux/file_locks.hpp"
#include "common/linux/pid_namespace.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {

/// Make one for each round of readings: it reads /proc/locks at most once, as that is slow.
class OwnerReader {
 public:
  /// A living thread that can share the lock, or for a file lock a process's leader. Nothing where there is
  /// any doubt. It counts only if the waiter is still asleep afterwards.
  std::optional<ThreadIds> owner(ThreadIds waiter, const SyscallState& call);

 private:
  std::optional<ThreadIds> file_owner(ThreadIds waiter, const SyscallState& call);

  std::optional<std::vector<FileLockWait>> file_waits_;
};

}  // namespace tsuite
