// The many ways in which kernels and tools have written sched_switch's prev_state.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/event/event.hpp"

namespace tsuite {

/// Reads prev_state. Some kernels contradict their own format, and distributions backport the cure without
/// changing the release, so it also learns from the idle task, which always leaves runnable. Show it the
/// start of a trace twice to have that knowledge from the first event.
class TaskStates {
 public:
  /// For text, where there is no format to go by.
  TaskStates() : TaskStates({}, {}) {}
  TaskStates(std::string_view kernel_release, std::string_view print_format);

  TaskState from_number(std::uint64_t number, Tid tid, std::string_view comm) {
    if (number < plain_.size() && (tid != Tid::idle || number == 0) && encoding_ == Encoding::bits) {
      seen_zero_ |= number == 0;
      return plain_[number];
    }
    return from_unusual_number(number, tid, comm);
  }
  /// "S", "R+", "D|K" or a number. Nothing if it is not a state.
  std::optional<TaskState> from_text(std::string_view text, Tid tid, std::string_view comm);

  /// The kernel wrote each state one bit too high, which is being undone.
  bool shifted() const { return encoding_ == Encoding::shifted; }

 private:
  enum class Encoding : std::uint8_t { bits, index, shifted };

  TaskState from_unusual_number(std::uint64_t number, Tid tid, std::string_view comm);
  TaskState from_bits(std::uint64_t bits, std::string_view comm) const;

  std::vector<std::pair<std::uint64_t, char>> letters_;  // from the format
  std::array<TaskState, 3> plain_ = {TaskState::running, TaskState::sleeping, TaskState::uninterruptible};
  Encoding encoding_ = Encoding::bits;
  bool seen_zero_ = false;
};

}  // namespace tsuite
