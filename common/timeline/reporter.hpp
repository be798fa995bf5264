// Makes intervals of the state machine's states, clips them to the window, and hands them to the observers.
#pragma once

#include <vector>

#include "common/event/source.hpp"
#include "common/timeline/stack_estimator.hpp"
#include "common/timeline/stack_pools.hpp"
#include "common/timeline/tracked.hpp"

namespace tsuite {

/// None of this changes a thread's state, so open intervals can be reported at the end of each period.
class Reporter {
 public:
  Reporter(const TraceInfo& info, const Catalog& catalog)
      : estimator_(catalog), pools_(catalog), pooled_(info.pooled_stacks) {}

  /// How a wait ends.
  enum class Ending : std::uint8_t {
    ran,       // with a switch-in
    open,      // with the window
    at_wakeup  // what followed the wakeup, or the given time, is not known
  };

  /// An event at either edge is inside.
  bool inside(Nanos time) const { return window.begin <= time && time <= window.end; }

  Run make_run(const Tracked& thread, Nanos end) const {
    const bool counted = thread.switched_in && inside(thread.since);
    return {.thread = &thread,
            .span = Span{thread.since, end}.within(window),
            .cpu = thread.cpu,
            .priority = thread.priority,
            .switched_in = counted,
            .migrated = counted && thread.migrated};
  }
  Run make_vacancy(Cpu cpu, Span span, bool unknown) const {
    return {.span = span.within(window), .cpu = cpu, .unknown = unknown};
  }
  Wait make_wait(const Tracked& thread, Nanos end, Ending ending);

  void run(const Run& run) const {
    if (run.span.empty() && !run.switched_in && !run.end_state) return;
    for (Observer* observer : observers) observer->on_run(run);
  }
  void wait(const Tracked& thread, Nanos end, Ending ending);
  /// The same, for a runnable thread's switch-in. Most of those need no clipping and no stack.
  void delay(const Tracked& thread, Nanos end) {
    if (thread.since < window.begin || end > window.end || thread.rationed || thread.waker_rationed ||
        thread.stack != StackId::none) {
      wait(thread, end, Ending::ran);
      return;
    }
    plain_.thread = &thread;
    plain_.blocked = {thread.since, thread.woken};
    plain_.queued = {thread.woken, end};
    plain_.queues = thread.queues.stays();
    plain_.state = thread.state;
    plain_.cpu = thread.cpu;
    plain_.newborn = thread.newborn;
    plain_.open_begin = thread.open_begin;
    plain_.call = thread.call;
    plain_.waker = thread.waker;
    for (Observer* observer : observers) observer->on_wait(plain_);
  }
  void gap(const Tracked& thread, Span span);
  void retire(const Thread& thread);
  void fold(const Folding& folding);

  Span window = {Nanos::max(), Nanos::max()};
  std::vector<Observer*> observers;
  /// The unknown time of selected threads that have missed a switch.
  struct Unseen {
    Nanos all;
    Nanos of_workers;  // each gap counts for at most ten times what its thread has run
  } unseen;

 private:
  Wait plain_{.delayed = true};
  StackEstimator estimator_;
  StackPools pools_;
  bool pooled_;  // which of the two serves
  std::vector<QueueStay> clipped_queues_;
};

}  // namespace tsuite
