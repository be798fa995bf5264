// What /proc and /sys say of threads and CPUs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/event/event.hpp"

namespace tsuite {

struct ProcThread {
  LocalTid pid = LocalTid::none;
  LocalTid tid = LocalTid::none;
  LocalTid parent = LocalTid::none;
  std::string comm;
  TaskState state = TaskState::blocked;
  Cpu cpu = no_cpu;
  Priority priority = no_priority;
  bool kernel = false;
};

/// The text of /proc/PID/task/TID/stat. It does not hold `pid`.
std::optional<ProcThread> parse_thread_stat(std::string_view text);
/// Nothing if the thread has gone.
std::optional<ProcThread> read_thread(LocalTid pid, LocalTid tid);
/// "/proc/PID/task/TID/" and the file's name.
std::string thread_file(LocalTid pid, LocalTid tid, std::string_view name);

std::vector<LocalTid> list_processes();
std::vector<LocalTid> list_threads(LocalTid pid);
/// The process that a thread belongs to; nothing if there is no such thread.
std::optional<LocalTid> process_of(LocalTid tid);
/// These processes, and all that descend from them.
std::vector<LocalTid> with_descendants(std::vector<LocalTid> pids);
/// Whether any thread of the process is other than a zombie.
bool process_alive(LocalTid pid);

/// `which` is "online" or "present".
std::vector<Cpu> list_cpus(std::string_view which);

}  // namespace tsuite
