#include "common/kernel_abi/task_states.hpp"

#include "common/base/strings.hpp"

namespace tsuite {
namespace {

/// The letters of bits 0 to 7 since Linux 4.14.
constexpr std::string_view modern_letters = "SDTtXZPI";

/// The pairs `{ 0x01, "S" }` of a print format.
std::vector<std::pair<std::uint64_t, char>> letter_table(std::string_view print_format) {
  std::vector<std::pair<std::uint64_t, char>> table;
  for (const std::string_view entry : split(print_format, '{')) {
    const std::size_t comma = entry.find(',');
    const std::size_t quote = entry.find('"');
    if (quote == std::string_view::npos || comma > quote || quote + 1 == entry.size()) continue;
    const std::string_view number = trim(entry.substr(0, comma));
    const auto bit = number.starts_with("0x") ? parse_integer<std::uint64_t>(number.substr(2), 16)
                                              : parse_integer<std::uint64_t>(number);
    if (bit && table.size() < 64) table.emplace_back(*bit, entry[quote + 1]);
  }
  return table;
}

/// Bit 6 was "dead" and is now "parked", and text does not say which kernel it is from.
/// Only per-CPU kernel threads, such as "migration/3", park.
TaskState dead_or_parked(std::string_view comm) {
  return comm.find('/') == std::string_view::npos ? TaskState::dead : TaskState::parked;
}

std::optional<TaskState> from_letters(std::string_view letters) {
  if (letters.empty()) return std::nullopt;
  switch (letters.front()) {
    case 'R': return letters.back() == '+' ? TaskState::preempted : TaskState::running;
    case 'S': return TaskState::sleeping;
    case 'D':
      return letters.find('N') == std::string_view::npos ? TaskState::uninterruptible : TaskState::idle;
    case 'T': return TaskState::stopped;
    case 't': return TaskState::traced;
    case 'X':
    case 'x': return TaskState::dead;
    case 'Z': return TaskState::zombie;
    case 'P': return TaskState::parked;
    case 'I': return TaskState::idle;
    case 'W':
    case 'K':
    case 'N':
    case 'n':
    case '?': return TaskState::blocked;
    default: return std::nullopt;
  }
}

}  // namespace

TaskStates::TaskStates(std::string_view kernel_release, std::string_view print_format)
    : letters_(letter_table(print_format)) {
  const auto parts = split(kernel_release.substr(0, kernel_release.find_first_not_of("0123456789.")), '.');
  if (parts.size() < 3 || parts[0] != "4") return;
  const int minor = parse_integer<int>(parts[1]).value_or(0);
  const int patch = parse_integer<int>(parts[2]).value_or(0);
  if (minor == 14 && patch < 64) {
    encoding_ = Encoding::index;
  } else if ((minor == 14 && patch < 102) || (minor > 14 && minor < 19) || (minor == 19 && patch < 9)) {
    encoding_ = Encoding::shifted;
  }
}

TaskState TaskStates::from_bits(std::uint64_t bits, std::string_view comm) const {
  if (bits < plain_.size()) return plain_[bits];
  if (letters_.empty()) {
    if (bits == 64) return dead_or_parked(comm);
    if ((bits & 1026U) == 1026U) return TaskState::idle;
    const auto lowest = static_cast<std::size_t>(__builtin_ctzll(bits));
    return lowest < modern_letters.size() ? *from_letters(modern_letters.substr(lowest, 1))
                                          : TaskState::preempted;
  }
  std::string letters;
  for (const auto& [bit, letter] : letters_) {
    if ((bits & bit) != 0) letters += letter;
  }
  // Whatever its value, the preempt bit is the one that has no letter.
  return letters.empty() ? TaskState::preempted : from_letters(letters).value_or(TaskState::blocked);
}

TaskState TaskStates::from_unusual_number(std::uint64_t number, Tid tid, std::string_view comm) {
  if (number == 0 && encoding_ == Encoding::shifted) {
    seen_zero_ = true;
    encoding_ = Encoding::bits;
  } else if (number == 1 && tid == Tid::idle && !seen_zero_) {
    encoding_ = Encoding::shifted;
  }
  if (encoding_ == Encoding::index && number >= 1 && number <= modern_letters.size()) {
    return *from_letters(modern_letters.substr(number - 1, 1));
  }
  if (encoding_ != Encoding::shifted) return from_bits(number, comm);
  if (number < 256) return number == 128 ? TaskState::parked : from_bits(number >> 1U, comm);
  // Here an idle sleep and a preemption look alike. Only kernel workers sleep that way.
  return comm.starts_with("kworker/") || comm.starts_with("rcu") ? TaskState::idle : TaskState::preempted;
}

std::optional<TaskState> TaskStates::from_text(std::string_view text, Tid tid, std::string_view comm) {
  if (text.empty()) return std::nullopt;
  if (text.front() <= '9' && text != "?") {
    const auto number = text.starts_with("0x") ? parse_integer<std::uint64_t>(text.substr(2), 16)
                                               : parse_integer<std::uint64_t>(text);
    if (!number) return std::nullopt;
    return from_number(*number, tid, comm);
  }
  if (text == "R+") return from_number(256, tid, comm);
  if (text.size() == 1) {
    // libtraceevent's sched_switch plugin names bits 6 and 7 as kernels did before 4.14.
    if (text == "R" && !shifted()) return from_number(0, tid, comm);
    if (text == "x") return from_number(64, tid, comm);
    if (text == "W") return from_number(128, tid, comm);
    if (text == "S" || (shifted() && text != "R")) {
      const std::size_t bit = modern_letters.find(text.front());
      if (bit != std::string_view::npos) return from_number(1U << bit, tid, comm);
    }
  }
  return from_letters(text);
}

}  // namespace tsuite
