// What /proc tells of a thread that is asleep.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/event/ids.hpp"

namespace tsuite {

/// The contents of /proc/PID/syscall.
struct SyscallState {
  std::int64_t number = -1;  // negative outside a system call
  std::array<std::uint64_t, 4> arguments{};
  std::uint64_t stack_pointer = 0;  // both 0 for a kernel thread
  std::uint64_t pc = 0;
};
/// Nothing for a thread that is running.
std::optional<SyscallState> parse_syscall_state(std::string_view text);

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
