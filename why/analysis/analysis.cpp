#include "why/analysis/analysis.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "common/timeline/folding.hpp"

namespace tsuite::why {

namespace {

/// More are kept than are shown, as some will turn out to have been waits for work.
constexpr std::size_t most_kept_stalls = 32;
/// So many threads of each one's chain keep their ids when the dead are folded.
constexpr std::size_t most_spared_of_a_stall = 16;

}  // namespace

WhyAnalysis::WhyAnalysis(const Timeline& timeline, sched::Blame& blame, const Settings& settings)
    : timeline_(timeline),
      blame_(blame),
      settings_(settings),
      reader_(timeline),
      limits_(timeline),
      running_(timeline),
      owners_(timeline),
      tree_(settings.most_causes),
      walker_(reader_.places, histories_, settings.effort) {
  blame.also_charge([this](const Wait& wait) {
    // A delay matters if it is a stall, or may be half of one.
    const Span twice{wait.queued.begin - wait.queued.length(), wait.queued.end};
    return next_delay_ = may_be_stall(wait, twice) ? std::make_shared<sched::DelaySums>() : nullptr;
  });
}

void WhyAnalysis::on_run(const Run& run) {
  running_.on_run(run);
  if (run.thread == nullptr) return;
  histories_[*run.thread].add_run(run.span);
  if (timeline_.shows(run.cpu)) totals_[*run.thread].times.running += run.span.length();
}

void WhyAnalysis::on_wait(const Wait& wait) {
  walker_.earn();
  auto [place, waker, interrupted] = reader_.read(wait);
  loops_.on_wait(wait, place);
  pauses_.add_wait(wait, reader_.places[place]);
  const Thread* holder = owners_.holder(wait);
  if (holder != nullptr) waker = {holder, running_place};
  const auto add = [&, place = place, waker = waker, interrupted = interrupted](const Wait& whole) {
    // Its chain needs the holder's own open wait, which may come later.
    if (holder != nullptr) return open_waits_.push_back({whole, place, holder});
    // The history keeps such a waker: whoever waits for this thread's end did wait for it.
    const Link cause = interrupted ? Link{nullptr, unexplained_place(Unexplained::unfinished)} : waker;
    if (timeline_.shows(whole.cpu)) add_times(whole, place, cause);
  };
  if (const auto earlier = gil_.end_before(wait, place)) add_ended_gil_wait(*earlier);
  if (reader_.places[place].lock == LockKind::gil && timeline_.shows(wait.cpu)) {
    totals_[*wait.thread].times.runnable += wait.queued.length();
    if (const auto whole = gil_.add(wait, place, waker)) add_gil_wait(*whole);
  } else if (!retries_.holds_any() && reader_.places[place].lock != LockKind::monitor) {
    add(wait);
  } else if (const std::optional<Wait> joined = join_retries(wait, place, waker)) {
    add(*joined);
  }
  histories_[*wait.thread].add_wait(wait, place, waker);
  next_delay_.reset();
}

// Whoever ends the last sleep for a Java monitor stands for the timer that ended those before.
std::optional<Wait> WhyAnalysis::join_retries(const Wait& wait, PlaceId place, Link waker) {
  const std::uint64_t lock =
      reader_.places[place].lock == LockKind::monitor ? reader_.places[place].queue : 0;
  const bool timed_out = lock != 0 && waker.thread == nullptr && !wait.open_end;
  Wait asleep = wait;
  if (timed_out) {
    asleep.queued.end = asleep.queued.begin;
    if (timeline_.shows(wait.cpu)) totals_[*wait.thread].times.runnable += wait.queued.length();
  }
  const RetriedWaits::Result result = retries_.add(asleep, lock, timed_out, wait.queued.end);
  if (result.earlier) add_timed_out(*result.earlier);
  if (result.joined && result.since < wait.blocked.begin)
    histories_[*wait.thread].set_wakers(result.since, waker);
  return result.joined;
}

void WhyAnalysis::add_timed_out(const Wait& wait) {
  if (!timeline_.shows(wait.cpu)) return;
  add_times(wait, reader_.places.of_wait(wait, RequestMatch::none), {nullptr, reader_.places.of_waker(wait)});
}

void WhyAnalysis::on_window_end(Span /*window*/) {
  for (const Wait& wait : retries_.take_all()) add_timed_out(wait);
  for (const GilWaits::Whole& whole : gil_.end_all()) add_ended_gil_wait(whole);
  loops_.on_window_end();
  for (const HeldWait& open : open_waits_) {
    if (timeline_.shows(open.wait.cpu)) add_times(open.wait, open.place, {open.holder, running_place});
  }
}

// Any thread may come to match the target, so all have their waits counted. Only causes cost enough to skip.
void WhyAnalysis::add_times(const Wait& wait, PlaceId place, Link waker) {
  const Thread& thread = *wait.thread;
  ThreadTimes& times = totals_[thread].times;
  times.runnable += wait.queued.length();
  if (!wait.blocked.empty()) {
    times.blocked += wait.blocked.length();
    if (wait.estimated) times.estimated_stacks += wait.blocked.length();
    const CauseTree::NodeId node = tree_.add_wait(thread, place, wait.blocked, wait.estimated);
    const Nanos due = thread.selected ? walker_.due(tree_, node, wait.blocked.length()) : 0_ns;
    if (due > 0_ns) times.estimated_causes += walker_.explain(tree_, node, wait.blocked, due, waker);
  }
  keep_if_long(wait, place, waker);
}

void WhyAnalysis::add_gil_wait(const GilWaits::Whole& whole) {
  const Wait& wait = whole.stall;
  ThreadTimes& times = totals_[*wait.thread].times;
  times.blocked += whole.blocked;
  if (wait.estimated) times.estimated_stacks += whole.blocked;
  const Nanos began = whole.tenures.front().span.begin;
  const CauseTree::NodeId node =
      tree_.add_wait(*wait.thread, whole.place, {began, began + whole.blocked}, wait.estimated);
  Nanos due = wait.thread->selected ? walker_.due(tree_, node, whole.blocked) : 0_ns;
  Nanos left;
  for (const GilWaits::Tenure& tenure : whole.tenures) left += tenure.span.length();
  for (const auto& [span, holder] : whole.tenures) {
    const Nanos part(std::llround(ratio(span.length(), left) * static_cast<double>(due.count())));
    if (part > 0_ns) times.estimated_causes += walker_.explain(tree_, node, span, part, holder);
    due -= part;
    left -= span.length();
  }
  keep_if_long(wait, whole.place, whole.chief_holder);
}

/// For one that ended before the wait in hand, whose delay is not its own.
void WhyAnalysis::add_ended_gil_wait(const GilWaits::Whole& whole) {
  auto delay = std::exchange(next_delay_, nullptr);
  add_gil_wait(whole);
  next_delay_ = std::move(delay);
}

void WhyAnalysis::keep_if_long(const Wait& wait, PlaceId place, Link waker) {
  const Thread& thread = *wait.thread;
  if (may_be_stall(wait, wait.whole())) keep_if_stall(wait, place, waker);
  std::unique_ptr<KeptWait>& longest = totals_[thread].longest;
  if (settings_.stalls && thread.selected &&
      wait.whole().length() > (longest ? longest->stall.whole().length() : 0_ns))
    longest = keep(wait, place, waker);
}

bool WhyAnalysis::caused_save(const Thread& thread, Span span) const {
  return &thread == saved_for_.first && !span.within(saved_for_.second).empty();
}

bool WhyAnalysis::may_be_stall(const Wait& wait, Span part) const {
  Nanos to_beat = stalls_.size() < most_kept_stalls ? 0_ns : stalls_.back()->stall.whole().length();
  if (!settings_.short_stalls) to_beat = long_stall;
  return wait.thread->selected && wait.thread->role != ThreadInfo::Role::kernel &&
         (part.length() > std::min(to_beat, long_stall - 1_ns) || caused_save(*wait.thread, part));
}

// Many stalls of one kind must not hide a shorter one of another, so a group's eleventh is the first to go.
bool WhyAnalysis::make_room(Nanos length, std::uint64_t group) {
  if (stalls_.size() < most_kept_stalls) return true;
  std::vector<std::uint64_t> longer;
  auto leaver = stalls_.end();
  bool surplus = false;
  for (auto kept = stalls_.begin(); kept != stalls_.end(); ++kept) {
    const Span span = (*kept)->stall.whole();
    if (caused_save(*(*kept)->thread, span)) continue;
    const bool beyond = std::cmp_greater_equal(std::ranges::count(longer, (*kept)->group), most_stalls);
    if (beyond || !surplus) leaver = kept;
    surplus = surplus || beyond;
    longer.push_back((*kept)->group);
  }
  if (leaver == stalls_.end() ||
      ((!surplus || (*leaver)->group == group) && length <= (*leaver)->stall.whole().length()))
    return false;
  stalls_.erase(leaver);
  return true;
}

void WhyAnalysis::keep_if_stall(const Wait& wait, PlaceId place, Link waker) {
  const Span part = reader_.hold_up(wait, place);
  if (!may_be_stall(wait, part)) return;
  const std::uint64_t group =
      hash_of(wait.thread->process(), part == wait.queued ? 0 : reader_.places[place].code);
  const auto length = [](const std::unique_ptr<KeptWait>& one) { return one->stall.whole().length(); };
  const auto position = [&] {
    return std::ranges::upper_bound(stalls_, part.length(), std::greater(), length);
  };
  const auto ahead =
      std::count_if(stalls_.begin(), position(), [&](const auto& one) { return one->group == group; });
  const bool outranked = stalls_.size() >= most_kept_stalls && std::cmp_greater_equal(ahead, most_stalls);
  if (!caused_save(*wait.thread, part) && (outranked || !make_room(part.length(), group))) return;
  Wait held = wait;
  held.open_begin = wait.open_begin && part.begin == wait.blocked.begin;
  held.blocked.begin = part.begin;
  (*stalls_.insert(position(), keep(held, place, waker)))->group = group;
}

std::unique_ptr<WhyAnalysis::KeptWait> WhyAnalysis::keep(const Wait& wait, PlaceId place, Link waker) {
  auto kept = std::make_unique<KeptWait>(KeptWait{wait.thread,
                                                  {wait.blocked, wait.queued, wait.open_begin, wait.open_end},
                                                  CauseTree(settings_.most_causes),
                                                  next_delay_});
  if (wait.blocked.empty()) return kept;
  walker_.explain(kept->tree, kept->tree.add_wait(*wait.thread, place, wait.blocked, wait.estimated),
                  wait.blocked, wait.blocked.length(), waker);
  return kept;
}

void WhyAnalysis::on_gap(const Gap& gap) {
  histories_[*gap.thread].add_gap(gap.span);
  loops_.on_gap(gap);
  if (timeline_.shows(gap.cpu)) totals_[*gap.thread].times.unknown += gap.span.length();
}

void WhyAnalysis::on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) {
  reader_.disks.on_wakeup(time, wakee, waker);
}

void WhyAnalysis::on_event(const Event& event, const Thread* thread) {
  reader_.on_event(event, thread);
  limits_.on_event(event, thread);
  running_.on_event(event, thread);
  owners_.on_event(event);
  pauses_.on_event(event);
  loops_.on_event(event, thread);
  tasks_.on_event(event);
  if (const SavedStall* saved = event.as<SavedStall>()) saved_for_ = {timeline_.find(event.tid), saved->span};
}

void WhyAnalysis::spare(std::vector<const Thread*>& threads) const {
  for (const auto& kept : stalls_) {
    const std::span nodes = kept->tree.nodes();
    for (const CauseTree::Node& node : nodes.first(std::min(nodes.size(), most_spared_of_a_stall)))
      threads.push_back(node.thread);
    threads.insert(threads.end(), {kept->thread, kept->delay ? kept->delay->chief_culprit() : nullptr});
  }
  for (const HeldWait& open : open_waits_) threads.insert(threads.end(), {open.wait.thread, open.holder});
  threads.push_back(saved_for_.first);
}

void WhyAnalysis::on_fold(const Folding& folding) {
  for (const GilWaits::Whole& whole : gil_.end_all()) add_ended_gil_wait(whole);
  for (const CauseTree::Node& node : tree_.nodes()) {
    if (folding.takes(node.thread))
      reader_.sockets.bequeath(*node.thread, folding.heir_of(*node.thread), reader_.places[node.place]);
  }
  reader_.fold(folding);
  limits_.fold(folding);
  running_.fold(folding);
  retries_.fold(folding);
  loops_.fold(folding);
  for (const Thread* thread : folding.threads()) owners_.forget(*thread);
  for (HeldWait& open : open_waits_) folding.redirect(open.wait.waker);
  walker_.renumber(tree_.fold(folding, reader_.places));

  folding.merge(totals_, [](Totals& sum, Totals& part) {
    for (const auto time :
         {&ThreadTimes::running, &ThreadTimes::runnable, &ThreadTimes::blocked, &ThreadTimes::unknown,
          &ThreadTimes::estimated_stacks, &ThreadTimes::estimated_causes})
      sum.times.*time += part.times.*time;
    const auto length = [](const Totals& one) {
      return one.longest ? one.longest->stall.whole().length() : 0_ns;
    };
    if (length(part) > length(sum)) sum.longest = std::move(part.longest);
  });
  const auto fold_wait = [&](KeptWait& kept) {
    folding.redirect(kept.thread);
    kept.tree.fold(folding, reader_.places);
    if (kept.delay) kept.delay->fold(folding);
  };
  for (const auto& kept : stalls_) fold_wait(*kept);
  for (const Thread* thread : timeline_.threads()) {
    histories_[*thread].fold(folding);
    if (KeptWait* longest = totals_[*thread].longest.get()) fold_wait(*longest);
  }
  folding.merge(histories_, [](History& sum, const History& part) { sum.absorb(part); });
}

std::vector<Span> WhyAnalysis::stall_spans() const {
  std::vector<Span> spans;
  spans.reserve(stalls_.size());
  for (const auto& kept : stalls_) spans.push_back(kept->stall.whole());
  return spans;
}

std::size_t WhyAnalysis::size() const {
  std::size_t records = tree_.nodes().size();
  for (const Thread* thread : timeline_.threads()) {
    if (const History* history = histories_.find(*thread)) records += history->size();
  }
  return records;
}

}  // namespace tsuite::why
