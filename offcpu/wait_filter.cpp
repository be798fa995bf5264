#include "offcpu/wait_filter.hpp"

#include <array>

#include "common/base/strings.hpp"

namespace tsuite::offcpu {
namespace {

struct Spelling {
  char letter;
  std::uint32_t mask;
  TaskState state;
};

/// The kernel's TASK_IDLE holds the bit of TASK_UNINTERRUPTIBLE, but an idle worker waits for no disk. So it
/// comes first, and takes that bit with it. 128 is how sched_switch reports it.
constexpr std::array<Spelling, 8> spellings = {{{'I', 0x402, TaskState::idle},
                                                {'I', 128, TaskState::idle},
                                                {'R', 0, TaskState::running},
                                                {'S', 1, TaskState::sleeping},
                                                {'D', 2, TaskState::uninterruptible},
                                                {'T', 4, TaskState::stopped},
                                                {'t', 8, TaskState::traced},
                                                {'P', 64, TaskState::parked}}};

}  // namespace

std::optional<StateSet> StateSet::parse(std::string_view text) {
  StateSet states;
  const std::optional<std::uint32_t> mask = text.starts_with("0x")
                                                ? parse_integer<std::uint32_t>(text.substr(2), 16)
                                                : parse_integer<std::uint32_t>(text);
  if (mask) return states.add_mask(*mask) ? std::optional(states) : std::nullopt;
  for (const char letter : text) {
    if (letter != ',' && letter != '|' && letter != '+' && !states.add_letter(letter)) return std::nullopt;
  }
  return states.bits_ != 0 ? std::optional(states) : std::nullopt;
}

void StateSet::add(TaskState state) {
  bits_ |= 1U << raw(state);
  if (state == TaskState::running) bits_ |= 1U << raw(TaskState::preempted);
}

bool StateSet::add_letter(char letter) {
  for (const Spelling& spelling : spellings) {
    if (spelling.letter != letter) continue;
    add(spelling.state);
    return true;
  }
  return false;
}

bool StateSet::add_mask(std::uint32_t mask) {
  constexpr std::uint32_t exit_states = 16 | 32;  // no wait follows these
  if (mask == 0) add(TaskState::running);
  for (const Spelling& spelling : spellings) {
    if (spelling.mask == 0 || (mask & spelling.mask) != spelling.mask) continue;
    add(spelling.state);
    mask &= ~spelling.mask;
  }
  return (mask & ~exit_states) == 0 && bits_ != 0;
}

}  // namespace tsuite::offcpu
