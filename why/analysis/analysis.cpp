#include "why/analysis/analysis.hpp"

namespace tsuite::why {

WhyAnalysis::WhyAnalysis(const Timeline& timeline, const Settings& settings)
    : timeline_(timeline),
      settings_(settings),
      places_(timeline.catalog()),
      disks_(timeline.catalog()),
      tree_(settings.most_causes),
      walker_(places_, histories_) {}

void WhyAnalysis::on_run(const Run& run) {
  if (run.thread == nullptr) return;
  histories_[*run.thread].add_run(run.span);
  if (timeline_.shows(run.cpu)) totals_[*run.thread].times.running += run.span.length();
}

void WhyAnalysis::on_wait(const Wait& wait) {
  walker_.earn();
  const bool with_request = disks_.match(wait);
  const bool slept = !wait.blocked.empty();
  const PlaceId place = slept ? places_.of_wait(wait, with_request) : runnable_place;
  const Link waker = slept || wait.newborn ? Link{wait.waker.thread, places_.of_waker(wait)} : Link{};
  if (with_request && is_storage(places_[place].doing)) disks_.charge(*wait.thread, place);
  if (timeline_.shows(wait.cpu)) add_times(wait, place, waker);
  histories_[*wait.thread].add_wait(wait, place, waker);
}

// Any thread may come to match the target, so all have their waits counted. Only causes cost enough to skip.
void WhyAnalysis::add_times(const Wait& wait, PlaceId place, Link waker) {
  const Thread& thread = *wait.thread;
  ThreadTimes& times = totals_[thread].times;
  times.runnable += wait.queued.length();
  if (!wait.blocked.empty()) {
    times.blocked += wait.blocked.length();
    if (wait.estimated) times.estimated_stacks += wait.blocked.length();
    const CauseTree::NodeId node = tree_.add_wait(thread, place, wait.blocked);
    const Nanos due = thread.selected ? walker_.due(tree_, node, wait.blocked.length()) : 0_ns;
    if (due > 0_ns) times.estimated_causes += walker_.explain(tree_, node, wait.blocked, due, waker);
  }
  if (!thread.selected) return;
  const Nanos longest = times.longest_hold_up ? times.longest_hold_up->length() : 0_ns;
  if (wait.whole().length() > longest && !wait.open_begin && !wait.open_end && places_[place].held_up) {
    times.longest_hold_up = wait.whole();
  }
  if (settings_.stalls) keep_if_longest(wait, place, waker);
}

void WhyAnalysis::keep_if_longest(const Wait& wait, PlaceId place, Link waker) {
  std::unique_ptr<LongestWait>& longest = totals_[*wait.thread].longest;
  const Nanos to_beat = longest ? longest->stall.queued.end - longest->stall.blocked.begin : 0_ns;
  if (wait.whole().length() <= to_beat) return;
  longest = std::make_unique<LongestWait>(LongestWait{
      {wait.blocked, wait.queued, wait.open_begin, wait.open_end}, CauseTree(settings_.most_causes)});
  if (wait.blocked.empty()) return;
  CauseTree& tree = longest->tree;
  walker_.explain(tree, tree.add_wait(*wait.thread, place, wait.blocked), wait.blocked, wait.blocked.length(),
                  waker);
}

void WhyAnalysis::on_gap(const Gap& gap) {
  histories_[*gap.thread].add_gap(gap.span);
  if (timeline_.shows(gap.cpu)) totals_[*gap.thread].times.unknown += gap.span.length();
}

void WhyAnalysis::on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) {
  disks_.on_wakeup(time, wakee, waker);
}

void WhyAnalysis::on_event(const Event& event, const Thread* thread) { disks_.on_event(event, thread); }

std::size_t WhyAnalysis::size() const {
  std::size_t records = tree_.nodes().size();
  for (const Thread* thread : timeline_.threads()) {
    if (const History* history = histories_.find(*thread)) records += history->size();
  }
  return records;
}

}  // namespace tsuite::why
