// Whom `stat` counts.
#pragma once

#include <vector>

#include "common/event/ids.hpp"

namespace tsuite::oncpu {

struct StatTarget {
  std::vector<LocalTid> pids;  // with their threads and descendants
  std::vector<LocalTid> tids;  // alone
  bool whole_machine = false;
  std::vector<Cpu> cpus;  // empty for all
  /// The one pid is our child, held before its exec.
  bool is_command = false;
};

/// These processes and their descendants, or all of the machine's; but not tsuite and a command that only
/// sets the duration.
std::vector<LocalTid> processes_of(const StatTarget& target, std::vector<LocalTid> roots);
/// The threads of those processes, and the target's single threads, sorted.
std::vector<LocalTid> threads_of(const StatTarget& target, const std::vector<LocalTid>& processes);
/// It has begun to exit, is a zombie, or is gone.
bool is_exiting(LocalTid tid);

}  // namespace tsuite::oncpu
