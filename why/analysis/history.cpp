#include "why/analysis/history.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "common/timeline/folding.hpp"

namespace tsuite::why {
namespace {

constexpr std::size_t most_summaries = 24;
/// Past this many parts a summary forgets the wakers of new ones, and past twice as many their places too.
constexpr std::size_t most_parts = 24;

}  // namespace

void History::Summary::add(Part part) {
  if (part.time == 0_ns) return;
  const auto joins = [&] {
    const auto same = std::find_if(parts.begin(), parts.end(), [&](const Part& other) {
      return other.place == part.place && other.waker == part.waker;
    });
    if (same != parts.end()) same->time += part.time;
    return same != parts.end();
  };
  if (joins()) return;
  if (parts.size() >= most_parts) {
    part.waker = {};
    if (joins()) return;
  }
  if (parts.size() >= 2 * most_parts && part.place != running_place && part.place != runnable_place) {
    part.place = unexplained_place(Unexplained::cut);
    if (joins()) return;
  }
  parts.push_back(part);
}

void History::add_wait(const Wait& wait, PlaceId place, Link waker) {
  if (wait.newborn && born_ == Nanos::max()) creator_ = waker;
  push({wait.blocked.begin, wait.blocked.end, wait.queued.end, waker.thread, waker.place, place});
}

void History::add_gap(Span span) {
  push({span.begin, span.end, span.end, nullptr, Link().place, unexplained_place(Unexplained::gap)});
}

void History::set_wakers(Nanos since, Link waker) {
  for (auto exact = exact_.rbegin(); exact != exact_.rend() && exact->begin >= since; ++exact) {
    exact->waker = waker.thread;
    exact->waker_place = waker.place;
  }
}

void History::push(const ExactWait& exact) {
  start_at(exact.begin);
  if (exact_.size() == 2 * exact_waits) summarise_oldest_waits();
  exact_.push_back(exact);
}

/// Adds the oldest `count` of them, and running for the rest of `length`.
void History::add_exact_waits(Summary& summary, std::size_t count, Nanos length) const {
  Nanos blocked;
  Nanos runnable;
  for (const ExactWait& exact : std::span(exact_).first(count)) {
    summary.add({exact.place, {exact.waker, exact.waker_place}, exact.woken - exact.begin});
    blocked += exact.woken - exact.begin;
    runnable += exact.end - exact.woken;
  }
  summary.add({runnable_place, {}, runnable});
  summary.add({running_place, {}, length - blocked - runnable});
}

void History::summarise_oldest_waits() {
  const auto kept = exact_.begin() + exact_waits;
  Summary summary{.span = {exact_since(), (kept - 1)->end}};
  add_exact_waits(summary, exact_waits, summary.span.length());
  exact_.erase(exact_.begin(), kept);
  summaries_.push_back(std::move(summary));
  if (summaries_.size() > most_summaries) merge_two_summaries();
}

// Joins the neighbours that are shortest for their age, so that detail fades evenly with time.
void History::merge_two_summaries() {
  const auto coarseness = [&](std::size_t first) {
    const Nanos end = summaries_[first + 1].span.end;
    return ratio(end - summaries_[first].span.begin, exact_.back().end - end + 1_ns);
  };
  std::size_t best = 0;
  for (std::size_t first = 1; first + 1 < summaries_.size(); ++first) {
    if (coarseness(first) < coarseness(best)) best = first;
  }
  summaries_[best].span.end = summaries_[best + 1].span.end;
  for (const Part& part : summaries_[best + 1].parts) summaries_[best].add(part);
  summaries_.erase(summaries_.begin() + static_cast<std::ptrdiff_t>(best) + 1);
}

void History::collect(Span span, std::vector<Piece>& pieces) const {
  const auto add_exact = [&](Span whole, PlaceId place, Link waker) {
    const Span part = whole.within(span);
    if (!part.empty()) pieces.push_back({part, static_cast<double>(part.length().count()), place, waker});
  };
  if (inherited_ && !summaries_.front().parts.empty()) {
    const Summary& lives = summaries_.front();
    const double share = ratio(span.length(), lives.span.length());
    for (const Part& part : lives.parts)
      pieces.push_back({span, static_cast<double>(part.time.count()) * share, part.place, part.waker, true});
    return;
  }
  // A thread with no intervals yet is in its first run, which began at a time that is not known here.
  if (born_ == Nanos::max()) return add_exact(span, running_place, {});
  add_exact({span.begin, born_},
            unexplained_place(creator_.thread != nullptr ? Unexplained::unborn : Unexplained::gap), creator_);

  for (std::size_t index = 0; span.begin < exact_since() && index < summaries_.size(); ++index) {
    const Summary& summary = summaries_[index];
    const Span overlap = summary.span.within(span);
    if (overlap.empty()) continue;
    const double share = ratio(overlap.length(), summary.span.length());
    for (const Part& part : summary.parts) {
      pieces.push_back(
          {overlap, static_cast<double>(part.time.count()) * share, part.place, part.waker, true});
    }
  }

  // Most spans are recent, so the search gallops back from the end.
  std::size_t back = 1;
  while (back < exact_.size() && exact_[exact_.size() - back].end > span.begin) back *= 2;
  auto exact =
      std::partition_point(exact_.end() - static_cast<std::ptrdiff_t>(std::min(back, exact_.size())),
                           exact_.end(), [&](const ExactWait& one) { return one.end <= span.begin; });
  Nanos running_since = exact_since();
  for (; exact != exact_.end() && exact->begin < span.end; ++exact) {
    add_exact({running_since, exact->begin}, running_place, {});
    add_exact({exact->begin, exact->woken}, exact->place, {exact->waker, exact->waker_place});
    add_exact({exact->woken, exact->end}, runnable_place, {});
    running_since = exact->end;
  }
  add_exact({running_since, span.end}, running_place, {});
}

std::size_t History::size() const {
  std::size_t records = exact_.size();
  for (const Summary& summary : summaries_) records += summary.parts.size();
  return records;
}

void History::fold(const Folding& folding) {
  folding.redirect(creator_.thread);
  for (ExactWait& exact : exact_) folding.redirect(exact.waker);
  for (Summary& summary : summaries_) {
    if (std::ranges::none_of(summary.parts,
                             [&](const Part& part) { return folding.takes(part.waker.thread); }))
      continue;
    for (Part part : std::exchange(summary.parts, {})) {
      folding.redirect(part.waker.thread);
      summary.add(part);
    }
  }
}

void History::absorb(const History& other) {
  inherited_ = true;
  summaries_.resize(1);
  Summary& lives = summaries_.front();
  for (const Summary& summary : other.summaries_) {
    for (const Part& part : summary.parts) lives.add(part);
    lives.span.end += summary.span.length();
  }
  if (other.born_ == Nanos::max()) return;
  const Nanos end = std::max(other.ran_until_, other.exact_.empty() ? other.born_ : other.exact_.back().end);
  other.add_exact_waits(lives, other.exact_.size(), end - other.exact_since());
  lives.span.end += end - other.exact_since();
}

}  // namespace tsuite::why
