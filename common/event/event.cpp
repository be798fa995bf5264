#include "common/event/event.hpp"

#include <array>

namespace tsuite {

std::string_view state_letters(TaskState state) {
  constexpr std::array<std::string_view, 10> letters{"R", "R+", "S", "D", "T", "t", "X", "Z", "P", "I"};
  return raw(state) < letters.size() ? letters[raw(state)] : "?";
}

}  // namespace tsuite
