// What /proc and /sys say of threads and CPUs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/event/event.hpp"
#include "common/linux/kernel.hpp"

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
std::optional<ProcThread> read_thread(LocalTid pid, LocalTid tid, const Kernel& kernel = running_kernel());
/// "/proc/PID/task/TID/" and the file's name.
std::string thread_file(LocalTid pid, LocalTid tid, std::string_view name);

/// As proc(5) numbers them.
enum class StatField : std::uint8_t { start_ticks = 22, heap_start = 47 };
std::optional<std::uint64_t> read_stat_field(LocalTid pid, StatField field);

std::vector<LocalTid> list_processes(const Kernel& kernel = running_kernel());
std::vector<LocalTid> list_threads(LocalTid pid, const Kernel& kernel = running_kernel());
/// The process that a thread belongs to; nothing if there is no such thread.
std::optional<LocalTid> process_of(LocalTid tid, const Kernel& kernel = running_kernel());
/// These processes, and all that descend from them.
std::vector<LocalTid> with_descendants(std::vector<LocalTid> pids, const Kernel& kernel = running_kernel());
/// Whether any thread of these processes is other than a zombie.
bool any_process_alive(const std::vector<LocalTid>& pids, const Kernel& kernel = running_kernel());
bool thread_alive(LocalTid tid, const Kernel& kernel);

/// `which` is "online" or "present".
std::vector<Cpu> list_cpus(std::string_view which, const Kernel& kernel = running_kernel());

/// The contents of /proc/PID/syscall.
struct SyscallState {
  std::int64_t number = -1;  // negative outside a system call
  std::array<std::uint64_t, 4> arguments{};
  std::uint64_t stack_pointer = 0;  // both 0 for a kernel thread
  std::uint64_t pc = 0;
};
/// Nothing for a thread that is running.
std::optional<SyscallState> parse_syscall_state(std::string_view text);

/// A thread that is asleep on this machine.
class Sleeper {
 public:
  /// Nothing if the thread is running or gone, or may not be looked at.
  static std::optional<Sleeper> find(LocalTid pid, LocalTid tid);

  const SyscallState& state() const { return state_; }
  /// Lines as in /proc/PID/stack, which only root can read.
  std::string kernel_stack() const;
  /// Whether it has not run since it was found, so that all that was read in between belongs together.
  bool still_asleep() const;

 private:
  std::string folder_;
  std::string statistics_;
  std::string syscall_;
  SyscallState state_;
};

}  // namespace tsuite
