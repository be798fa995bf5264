#include "why/analysis/history.hpp"

#include <algorithm>

namespace tsuite::why {
namespace {

constexpr std::size_t most_eras = 24;
/// Past this many parts an era forgets the wakers of new ones, and past twice as many their places too.
constexpr std::size_t most_parts = 24;

}  // namespace

void History::Era::add(Part part) {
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
    part.place = blank_place(Blank::cut);
    if (joins()) return;
  }
  parts.push_back(part);
}

void History::add_wait(const Wait& wait, PlaceId place, Link waker) {
  if (wait.newborn && born_ == Nanos::max()) creator_ = waker;
  push({wait.blocked.begin, wait.blocked.end, wait.queued.end, waker.thread, waker.place, place});
}

void History::add_gap(Span span) {
  push({span.begin, span.end, span.end, nullptr, Link().place, blank_place(Blank::gap)});
}

void History::push(const Spell& spell) {
  start_at(spell.begin);
  if (spells_.size() == 2 * exact_waits) fold_oldest_spells();
  spells_.push_back(spell);
}

void History::fold_oldest_spells() {
  const auto kept = spells_.begin() + exact_waits;
  Era era{.span = {exact_since(), (kept - 1)->end}};
  Nanos blocked;
  Nanos runnable;
  for (auto spell = spells_.begin(); spell != kept; ++spell) {
    era.add({spell->place, {spell->waker, spell->waker_place}, spell->woken - spell->begin});
    blocked += spell->woken - spell->begin;
    runnable += spell->end - spell->woken;
  }
  era.add({runnable_place, {}, runnable});
  era.add({running_place, {}, era.span.length() - blocked - runnable});
  spells_.erase(spells_.begin(), kept);
  eras_.push_back(std::move(era));
  if (eras_.size() > most_eras) merge_two_eras();
}

// Joins the neighbours that are shortest for their age, so that detail fades evenly with time.
void History::merge_two_eras() {
  const auto coarseness = [&](std::size_t first) {
    const Nanos end = eras_[first + 1].span.end;
    return ratio(end - eras_[first].span.begin, spells_.back().end - end + 1_ns);
  };
  std::size_t best = 0;
  for (std::size_t first = 1; first + 1 < eras_.size(); ++first) {
    if (coarseness(first) < coarseness(best)) best = first;
  }
  eras_[best].span.end = eras_[best + 1].span.end;
  for (const Part& part : eras_[best + 1].parts) eras_[best].add(part);
  eras_.erase(eras_.begin() + static_cast<std::ptrdiff_t>(best) + 1);
}

void History::collect(Span span, std::vector<Piece>& pieces) const {
  const auto add_exact = [&](Span whole, PlaceId place, Link waker) {
    const Span part = whole.within(span);
    if (!part.empty()) pieces.push_back({part, static_cast<double>(part.length().count()), place, waker});
  };
  // A thread with no intervals yet is in its first run, which began at a time that is not known here.
  if (born_ == Nanos::max()) return add_exact(span, running_place, {});
  add_exact({span.begin, born_}, blank_place(creator_.thread != nullptr ? Blank::unborn : Blank::gap),
            creator_);

  for (std::size_t index = 0; span.begin < exact_since() && index < eras_.size(); ++index) {
    const Era& era = eras_[index];
    const Span overlap = era.span.within(span);
    if (overlap.empty()) continue;
    const double share = ratio(overlap.length(), era.span.length());
    for (const Part& part : era.parts) {
      pieces.push_back(
          {overlap, static_cast<double>(part.time.count()) * share, part.place, part.waker, true});
    }
  }

  // Most spans are recent, so the search gallops back from the end.
  std::size_t back = 1;
  while (back < spells_.size() && spells_[spells_.size() - back].end > span.begin) back *= 2;
  auto spell =
      std::partition_point(spells_.end() - static_cast<std::ptrdiff_t>(std::min(back, spells_.size())),
                           spells_.end(), [&](const Spell& one) { return one.end <= span.begin; });
  Nanos running_since = exact_since();
  for (; spell != spells_.end() && spell->begin < span.end; ++spell) {
    add_exact({running_since, spell->begin}, running_place, {});
    add_exact({spell->begin, spell->woken}, spell->place, {spell->waker, spell->waker_place});
    add_exact({spell->woken, spell->end}, runnable_place, {});
    running_since = spell->end;
  }
  add_exact({running_since, span.end}, running_place, {});
}

std::size_t History::size() const {
  std::size_t records = spells_.size();
  for (const Era& era : eras_) records += era.parts.size();
  return records;
}

}  // namespace tsuite::why
