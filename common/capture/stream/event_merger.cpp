#include "common/capture/stream/event_merger.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "common/base/prefetch.hpp"
#include "common/base/ranges.hpp"

namespace tsuite {
namespace {

constexpr Nanos longest_sample_lag = 20_us;
constexpr std::size_t lookahead = 16;
constexpr std::uint32_t most_to_insert = 32;

bool same_happening(const Event& one, const Event& other) {
  if (one.payload.index() != other.payload.index() || one.tid != other.tid) return false;
  if (const auto* change = one.as<Switch>()) return change->next == other.as<Switch>()->next;
  if (const auto* wakeup = one.as<Wakeup>()) return wakeup->wakee == other.as<Wakeup>()->wakee;
  if (const auto* release = one.as<LockRelease>())
    return release->address == other.as<LockRelease>()->address;
  const auto* begin = one.as<LockBegin>();
  return begin != nullptr && begin->address == other.as<LockBegin>()->address &&
         begin->flags == other.as<LockBegin>()->flags;
}

}  // namespace

std::vector<Event>& EventMerger::lane(Cpu cpu) {
  if (cpu + 1U >= lanes_.size()) lanes_.resize(cpu + 2U);
  return lanes_[cpu + 1U];
}

std::ptrdiff_t EventMerger::first_after(Cpu cpu, Nanos time) {
  if (cpu >= latest_found_.size()) latest_found_.resize(cpu + 1U);
  const std::vector<Event>& events = lane(cpu);
  const auto is_before = [&](const Event& event) { return event.time <= time; };
  return partition_point_near(events, latest_found_[cpu], is_before) - events.begin();
}

void EventMerger::add(const Event& event) {
  std::vector<Event>& added = lanes_[0];
  added_in_order_ = added_in_order_ && (added.empty() || added.back().time <= event.time);
  added.push_back(event);
}

Event* EventMerger::find_twin(const Event& sampled) {
  // Switches and wakeups are traced with interrupts off, so the twin is a direct neighbour, on either side.
  // An interrupt's events can come between a lock event and its sample.
  const bool scheduler = sampled.as<Switch>() != nullptr || sampled.as<Wakeup>() != nullptr;
  Event* twin = nullptr;
  const auto distance = [&](const Event& event) {
    return std::max(event.time - sampled.time, sampled.time - event.time);
  };
  for (Event& event : neighbours(sampled.cpu, sampled.time, scheduler ? 1 : 8)) {
    if (same_happening(event, sampled) && (twin == nullptr || distance(event) < distance(*twin)))
      twin = &event;
  }
  return twin;
}

std::span<Event> EventMerger::neighbours(Cpu cpu, Nanos time, std::ptrdiff_t reach) {
  std::vector<Event>& events = lane(cpu);
  const auto after = events.begin() + first_after(cpu, time);
  return {after - std::min(reach, after - events.begin()), after + std::min(reach, events.end() - after)};
}

bool EventMerger::may_have_run(Tid tid, Span span) const {
  if (span.begin < released_) return true;
  for (const std::vector<Event>& events : std::span(lanes_).subspan(1)) {
    auto event = std::ranges::lower_bound(events, span.begin, {}, &Event::time);
    if (event != events.begin()) --event;  // It may be a hole that reaches into the span.
    for (; event != events.end() && event->time <= span.end; ++event) {
      const Switch* change = event->as<Switch>();
      const Lost* lost = event->as<Lost>();
      if (change != nullptr && change->next == tid && event->time >= span.begin) return true;
      // Its switch-in may be one of those that a kernel does not trace.
      if (event->tid == tid && event->time > span.begin + longest_sample_lag) return true;
      if (lost != nullptr && lost->hole.end >= span.begin) return true;
    }
  }
  return false;
}

const Event* EventMerger::claim_switch(Cpu cpu, Nanos time) {
  if (cpu >= claimed_until_.size()) claimed_until_.resize(cpu + 1U);
  const Nanos claimed = std::exchange(claimed_until_[cpu], time);
  std::vector<Event>& events = lane(cpu);
  for (auto event = events.begin() + first_after(cpu, time);
       event != events.begin() && (--event)->as<Lost>() == nullptr;) {
    if (event->as<Switch>() != nullptr) return event->time > claimed ? &*event : nullptr;
  }
  return nullptr;
}

void EventMerger::release(Nanos until, std::vector<Event>& out) {
  if (!std::exchange(added_in_order_, true)) {
    std::stable_sort(lanes_[0].begin(), lanes_[0].end(),
                     [](const Event& a, const Event& b) { return a.time < b.time; });
  }
  std::vector<std::size_t> taken;
  entries_.clear();
  for (const std::vector<Event>& events : lanes_) {
    // A lane keeps its order even where its times do not.
    Nanos time;
    const std::size_t before = entries_.size();
    for (auto event = events.begin(); event != events.end() && event->time <= until; ++event)
      entries_.push_back({time = std::max(time, event->time), &*event});
    taken.push_back(entries_.size() - before);
  }
  sort_entries();
  out.reserve(out.size() + sorted_.size());
  for (std::size_t index = 0; index < sorted_.size(); ++index) {
    prefetch_line(sorted_[std::min(index + lookahead, sorted_.size() - 1)].event);
    out.emplace_back(*sorted_[index].event).time = released_ = std::max(released_, sorted_[index].time);
  }
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    lanes_[i].erase(lanes_[i].begin(), lanes_[i].begin() + static_cast<std::ptrdiff_t>(taken[i]));
  }
}

// A stable sort through buckets of equal time, whose cost, unlike a heap's, does not grow with the CPUs.
void EventMerger::sort_entries() {
  sorted_.resize(entries_.size());
  if (entries_.empty()) return;
  // What has come too late shares the first bucket.
  const Nanos first = std::max(released_, std::ranges::min(entries_, {}, &Entry::time).time);
  const auto offset = [&](const Entry& entry) {
    return static_cast<std::uint64_t>(std::max(entry.time - first, 0_ns).count());
  };
  const std::uint64_t span = offset(std::ranges::max(entries_, {}, &Entry::time));
  const auto shift = std::bit_width(span / (2 * entries_.size()));
  ends_.assign((span >> shift) + 2, 0);
  for (const Entry& entry : entries_) ++ends_[(offset(entry) >> shift) + 1];
  const bool crowded = std::ranges::max(ends_) > most_to_insert;
  std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
  for (const Entry& entry : entries_) sorted_[ends_[offset(entry) >> shift]++] = entry;
  for (std::size_t bucket = 0, begin = 0; crowded && bucket < ends_.size(); begin = ends_[bucket++]) {
    if (ends_[bucket] - begin > most_to_insert)
      std::ranges::stable_sort(std::span(sorted_).subspan(begin, ends_[bucket] - begin), {}, &Entry::time);
  }
  for (std::size_t index = 1; index < sorted_.size(); ++index) {
    for (std::size_t at = index; at > 0 && sorted_[at].time < sorted_[at - 1].time; --at)
      std::swap(sorted_[at], sorted_[at - 1]);
  }
}

}  // namespace tsuite
