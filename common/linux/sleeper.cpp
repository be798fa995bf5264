#include "common/linux/sleeper.hpp"

#include <fmt/core.h>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"

namespace tsuite {

std::optional<SyscallState> parse_syscall_state(std::string_view text) {
  // The number, six arguments if it is in a call, the stack pointer and the program counter.
  const auto words = split(trim(text), ' ');
  if (words.size() != 3 && words.size() != 9) return std::nullopt;
  const auto number = parse_integer<std::int64_t>(words[0]);
  if (!number) return std::nullopt;
  const auto value = [&](std::size_t index) {
    return words[index].starts_with("0x")
               ? parse_integer<std::uint64_t>(words[index].substr(2), 16).value_or(0)
               : 0;
  };
  SyscallState state{.stack_pointer = value(words.size() - 2), .pc = value(words.size() - 1)};
  if (words.size() == 9 && state.pc != 0) {
    state.number = *number;
    state.arguments = {value(1), value(2), value(3), value(4)};
  }
  return state;
}

std::optional<Sleeper> Sleeper::find(LocalTid pid, LocalTid tid) {
  Sleeper sleeper;
  sleeper.folder_ = fmt::format("/proc/{}/task/{}/", raw(pid), raw(tid));
  sleeper.statistics_ = read_file(sleeper.folder_ + "schedstat").value_or("");
  sleeper.syscall_ = read_file(sleeper.folder_ + "syscall").value_or("");
  const auto state = parse_syscall_state(sleeper.syscall_);
  if (!state) return std::nullopt;
  sleeper.state_ = *state;
  return sleeper;
}

std::string Sleeper::kernel_stack() const { return read_file(folder_ + "stack").value_or(""); }

bool Sleeper::still_asleep() const {
  // Each switch-in is counted, so this catches even a thread that woke and slept again in the same place.
  return read_file(folder_ + "syscall") == syscall_ &&
         read_file(folder_ + "schedstat").value_or("") == statistics_;
}

}  // namespace tsuite
