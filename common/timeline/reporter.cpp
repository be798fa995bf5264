#include "common/timeline/reporter.hpp"

#include <algorithm>

#include "common/timeline/folding.hpp"

namespace tsuite {

Wait Reporter::make_wait(const Tracked& thread, Nanos end, Ending ending) {
  const bool runnable = thread.phase == Tracked::Phase::runnable;
  const Nanos woken = runnable ? std::min(thread.woken, end) : end;
  if (ending == Ending::at_wakeup) end = woken;
  Wait wait{.thread = &thread,
            .blocked = Span{thread.since, woken}.within(window),
            .queued = Span{woken, end}.within(window),
            .state = thread.state,
            .cpu = thread.cpu,
            .newborn = thread.newborn,
            .open_begin = thread.open_begin || thread.since < window.begin,
            .open_end = ending != Ending::ran || end > window.end,
            .stack = thread.stack,
            .call = thread.call};
  if (runnable) {
    wait.delayed = !wait.queued.empty() || (ending == Ending::ran && woken == end && inside(end));
    if (woken <= window.end) wait.waker = thread.waker;
  }
  if (wait.delayed) {
    wait.queues = thread.queues.stays();
    if (wait.queued != Span{woken, end}) {
      clipped_queues_.clear();
      for (const QueueStay& stay : thread.queues.stays()) {
        if (stay.since <= wait.queued.begin) clipped_queues_.clear();
        if (stay.since < wait.queued.end)
          clipped_queues_.push_back({wait.queued.clamp(stay.since), stay.cpu});
      }
      wait.queues = clipped_queues_;
    }
  }
  // A wait that the trace found in place may be of any length.
  const Nanos whole = thread.since == dawn ? Nanos::max() : end - thread.since;
  wait.estimated = thread.borrowed && thread.stack != StackId::none;
  const auto complete = [&](auto& lender) {
    if (thread.rationed || (thread.stack != StackId::none && ending == Ending::ran))
      lender.complete(wait, {thread.rationed, !thread.read_later, woken - thread.since, whole});
    if (thread.waker_rationed && wait.waker.kind != Waker::Kind::unknown) lender.complete_waker(wait, whole);
  };
  pooled_ ? complete(pools_) : complete(estimator_);
  return wait;
}

void Reporter::wait(const Tracked& thread, Nanos end, Ending ending) {
  const Wait made = make_wait(thread, end, ending);
  if (made.whole().empty() && !made.delayed) return;
  for (Observer* observer : observers) observer->on_wait(made);
}

[[gnu::noinline]] void Reporter::gap(const Tracked& thread, Span span) {
  const Gap made{&thread, span.within(window), thread.cpu};
  if (made.span.empty()) return;
  if (thread.missed_switch && thread.selected) {
    unseen.all += made.span.length();
    unseen.of_workers += std::min(made.span.length() / 10, thread.ran) * 10;
  }
  for (Observer* observer : observers) observer->on_gap(made);
}

void Reporter::fold(const Folding& folding) {
  for (Observer* observer : observers) observer->on_fold(folding);
  for (const Thread* thread : folding.threads()) estimator_.forget(*thread);
}

void Reporter::retire(const Thread& thread) {
  for (Observer* observer : observers) observer->on_retire(thread);
  estimator_.forget(thread);
}

}  // namespace tsuite
