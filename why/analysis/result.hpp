// What `why` found, as a value.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "common/event/summary.hpp"
#include "sched/blame/explanation.hpp"
#include "tasks/task_waits.hpp"
#include "why/analysis/blocked_loop.hpp"
#include "why/analysis/disk_waits.hpp"
#include "why/analysis/judge.hpp"
#include "why/analysis/place.hpp"
#include "why/analysis/running_time.hpp"

namespace tsuite::why {

/// A thread that is reported on or is in a chain; or, without a tid, several of one name.
struct Participant {
  ThreadName name;
  sched::Explanation delay;  // of its runnable time, over the whole window
  std::vector<HotFunction> hottest;
  std::vector<Obstacle> taken;  // from its running time
  NameId cgroup = NameId::none;
  bool selected = false;
  bool in_kernel = false;  // a kernel thread
};

/// Time that a thread spent at a place: a wait, or what a wait's waker was doing meanwhile.
struct Cause {
  const Participant* thread = nullptr;  // null for an interrupt or unexplained time
  const Place* place = nullptr;
  Nanos time;
  Nanos first;              // when it first happened
  std::uint64_t count = 0;  // of waits
  /// The requests of all of this thread's waits at this place.
  std::vector<DeviceUse> devices;
  Verdict verdict;  // where the place is a blocked one
  const Obstacle* obstacle = nullptr;
  /// Largest first. They add up to `time` wherever the place is a blocked one.
  std::vector<Cause> causes;
  Nanos estimated;  // of a wait's time: the stack is that of a like wait
};

inline constexpr std::size_t most_stalls = 10;
/// One stall of this length is worth a finding.
inline constexpr Nanos long_stall = 20_ms;

/// One stretch off the CPU.
struct Stall {
  Span blocked;
  Span queued;
  bool open_begin = false;
  bool open_end = false;
  std::optional<Cause> wait;  // nothing if it was only runnable
  const Participant* thread = nullptr;
  sched::Explanation delay;  // of `queued`
  bool caused_save = false;  // the flight recorder saved the trace for it

  Span whole() const { return {blocked.begin, queued.end}; }
};

/// Where one thread's time went.
struct ThreadTimes {
  const Participant* thread = nullptr;
  Nanos running;
  Nanos runnable;
  Nanos blocked;
  Nanos unknown;
  Nanos estimated_stacks;    // of `blocked`: the stack is that of a like wait
  Nanos estimated_causes;    // of `blocked`: the causes are from totals or samples
  std::vector<Cause> waits;  // largest first; they add up to `blocked`
  /// Its longest wait of any kind, where Settings::stalls asks for it.
  std::optional<Stall> stall;

  Nanos wall() const { return running + runnable + blocked + unknown; }
  /// The time in which it had work to do.
  Nanos busy() const;
  /// Its time on the run queue, and in waits that were hold-ups.
  Nanos held() const;
  bool idle() const;
  /// Of `blocked`: the time without a stack.
  Nanos no_stack() const;
  /// The same, of the waits that began in the window. A thread that slept throughout is idle even so.
  Nanos no_stack_since(Nanos begin) const;
};

/// A wait that had not ended when the trace did, for a lock that names its holder.
struct OpenWait {
  const Participant* thread = nullptr;
  const Place* place = nullptr;
  const Participant* holder = nullptr;
};

/// Causes point into it, so it can be moved but not copied.
struct WhyResult {
  WhyResult() = default;
  WhyResult(WhyResult&&) = default;
  WhyResult& operator=(WhyResult&&) = default;

  Span window;
  std::vector<ThreadTimes> threads;  // the busiest first, and idle ones last
  /// False when the threads that are not idle did next to nothing, so the idle ones are the story.
  bool sets_idle_aside = false;
  bool has_wakeups = false;
  bool has_stacks = false;
  bool whole_machine = false;
  /// The longest single hold-ups, longest first. A wait for work counts only from its wakeup.
  std::vector<Stall> stalls;
  std::vector<Stall> lesser_stalls;  // the longest of causes that `stalls` has no room for
  std::vector<OpenWait> open_waits;
  std::vector<BlockedLoop> blocked_loops;
  std::vector<Warning> warnings;
  tasks::TaskTimes tasks;

  std::vector<Place> places;
  std::deque<Participant> participants;
  std::deque<Obstacle> obstacles;

  bool sets_aside(const ThreadTimes& times) const { return sets_idle_aside && times.idle(); }
  /// Among all of a machine's processes, one that stays stopped is a job that someone put aside.
  bool is_put_aside(const Cause& wait) const;
  bool is_hold_up(const Cause& wait) const { return wait.verdict.held_up() && !is_put_aside(wait); }
  /// On a whole machine, the kernel's own threads are nobody's question.
  bool may_be_victim(const ThreadTimes& times) const { return !times.thread->in_kernel || !whole_machine; }
};

}  // namespace tsuite::why
