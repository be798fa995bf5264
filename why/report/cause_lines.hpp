// Sums waits or causes that a reader would take for the same into one line each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/event/thread_pools.hpp"
#include "why/analysis/result.hpp"

namespace tsuite::why {

/// Some or all of a cause's time.
struct CausePart {
  const Participant* thread = nullptr;
  const Place* place = nullptr;
  Nanos time;
  const Cause* cause = nullptr;  // null for a thread's own time on the run queue
};
inline CausePart part_of(const Cause& cause) { return {cause.thread, cause.place, cause.time, &cause}; }

/// Threads of one name, doing one thing at one call site.
struct CauseLine {
  std::vector<CausePart> parts;  // largest first, and never empty
  Nanos time;
  /// The functions that nearly all of it shares, innermost first.
  std::vector<std::string> site;
  /// How many of those it takes to tell this line from its neighbours.
  std::size_t telling = 1;

  const Place& place() const { return *parts.front().place; }
  /// Each once, by their time in the line.
  std::vector<const Participant*> threads() const;
  /// The same for the labels of objects.
  std::vector<std::string> labels() const;
  std::vector<DeviceUse> devices() const;
};

/// Largest first. Call sites stand apart from the first caller at which they differ, if two or more of them
/// have `significant` time. With `by_thread` unset, names of threads make no difference.
std::vector<CauseLine> make_lines(const std::vector<CausePart>& parts, Nanos significant, bool by_thread);
/// The causes of a line's parts. Waiters in the same queue and idle kernel threads only pass a wakeup on,
/// so their causes stand in for them.
std::vector<CausePart> causes_of(const CauseLine& line);

/// The place of one of a wait's causes. An interrupt whose stack was not sampled is taken for the same as
/// the wait's other interrupts, if those agree.
const Place& likely_place(const Cause& wait, const Cause& cause);

/// What delayed several threads together, largest first. Threads of one name stem count as one, with no tid.
std::vector<sched::Culprit> merged_delays(const std::vector<const Participant*>& threads);
using tsuite::name_stem;
std::string_view name_stem(const Participant* thread);

}  // namespace tsuite::why
