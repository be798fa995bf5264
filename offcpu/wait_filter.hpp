// Choosing waits by their length and by the state in which they began.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/event/event.hpp"

namespace tsuite::offcpu {

class StateSet {
 public:
  /// Letters as ps shows them ("D", "S,D"), or offcputime's mask ("2", "0x3"; 0 is runnable).
  static std::optional<StateSet> parse(std::string_view text);

  bool has(TaskState state) const { return (bits_ >> raw(state) & 1U) != 0; }

 private:
  void add(TaskState state);
  bool add_letter(char letter);
  bool add_mask(std::uint32_t mask);

  std::uint32_t bits_ = 0;
};

struct WaitFilter {
  /// Both bounds are inclusive, and apply to the time from switch-out to switch-in.
  Nanos shortest;
  Nanos longest = Nanos::max();
  std::optional<StateSet> states;

  bool admits(TaskState state, Nanos length) const {
    return shortest <= length && length <= longest && (!states || states->has(state));
  }
};

}  // namespace tsuite::offcpu
