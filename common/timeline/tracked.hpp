// The timeline's own state for each thread and CPU.
#pragma once

#include <span>
#include <vector>

#include "common/base/prefetch.hpp"
#include "common/timeline/intervals.hpp"

namespace tsuite {

/// Before every event: when a state began that the trace found already in place.
inline constexpr Nanos dawn(-1);

/// Those that a runnable thread has been on. Nearly always there is one, which takes no memory of its own.
class Queues {
 public:
  std::span<const QueueStay> stays() const { return moved() ? std::span(all_) : std::span(&first_, 1); }
  bool moved() const { return !all_.empty(); }

  void begin(Nanos time, Cpu cpu) {
    first_ = {time, cpu};
    all_.clear();
  }
  /// For a thread that has not moved.
  void correct(Cpu cpu) { first_.cpu = cpu; }
  void move(Nanos time, Cpu cpu) {
    if (!moved()) all_.push_back(first_);
    all_.push_back({time, cpu});
  }

 private:
  QueueStay first_;
  std::vector<QueueStay> all_;
};

struct alignas(cache_line) Tracked : Thread {
  enum class Phase : std::uint8_t {
    unseen,  // only its name or ids are known
    unborn,  // forked, and not yet woken
    running,
    blocked,
    runnable,
    unknown,
    ended,
  };
  Phase phase = Phase::unseen;
  /// No switch has confirmed the phase: the thread may yet turn out to have been on a CPU all along.
  bool assumed = true;
  bool switched_in = false;  // this run began with a switch
  bool migrated = false;
  bool newborn = false;
  bool open_begin = false;  // this wait began in a hole
  bool rationed = false;
  bool borrowed = false;    // see SleeperStack
  bool read_later = false;  // its stack did not come with its switch
  bool waker_rationed = false;
  /// A wakeup came while the thread was still on its CPU. If it sleeps and runs again without another,
  /// that one was real.
  bool early_wakeup = false;
  bool exiting = false;
  bool missed_switch = false;  // one of its own, with no sign of lost events
  bool half_switches = false;  // it is known only from switch records of its own
  bool in_family = false;      // one of the target's processes, or a descendant
  bool vacant = false;         // the slot holds no thread
  TaskState state = TaskState::blocked;
  Cpu cpu = no_cpu;
  Cpu last_ran_on = no_cpu;
  Tid newest_child = Tid::none;
  Nanos since = dawn;  // when the run, wait or gap began
  Nanos woken = dawn;  // when it became runnable, or when the early wakeup came
  StackId stack = StackId::none;
  CallId call = CallId::none;
  Waker waker;
  Queues queues;
  Nanos ran;  // so far, with the stretches that it may have run for before a missing switch
  Nanos born = dawn;
};

struct CpuState {
  enum class Phase : std::uint8_t { fresh, known, unknown };  // fresh: no switch or hole yet
  Phase phase = Phase::fresh;
  Tid tid = Tid::none;        // the occupant while `known`
  Tracked* thread = nullptr;  // the same; null for the idle task
  Nanos since = dawn;
  Nanos hole_end = dawn;
  /// While fresh: the thread that its events came from, unless they came from several.
  Tid sighted = Tid::none;
  bool sighted_several = false;
};

}  // namespace tsuite
