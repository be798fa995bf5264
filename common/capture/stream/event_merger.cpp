#include "common/capture/stream/event_merger.hpp"

#include <algorithm>
#include <utility>

#include "common/base/merge_heap.hpp"

namespace tsuite {
namespace {

std::vector<Event>::iterator first_after(std::vector<Event>& events, Nanos time) {
  return std::partition_point(events.begin(), events.end(),
                              [&](const Event& event) { return event.time <= time; });
}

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
  const auto after = first_after(events, time);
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
      if (lost != nullptr && lost->hole.end >= span.begin) return true;
    }
  }
  return false;
}

const Event* EventMerger::claim_switch(Cpu cpu, Nanos time) {
  if (cpu >= claimed_until_.size()) claimed_until_.resize(cpu + 1U);
  const Nanos claimed = std::exchange(claimed_until_[cpu], time);
  std::vector<Event>& events = lane(cpu);
  for (auto event = first_after(events, time); event != events.begin() && (--event)->as<Lost>() == nullptr;) {
    if (event->as<Switch>() != nullptr) return event->time > claimed ? &*event : nullptr;
  }
  return nullptr;
}

void EventMerger::release(Nanos until, std::vector<Event>& out) {
  if (!std::exchange(added_in_order_, true)) {
    std::stable_sort(lanes_[0].begin(), lanes_[0].end(),
                     [](const Event& a, const Event& b) { return a.time < b.time; });
  }
  const auto key = [](const Event& event) { return static_cast<std::uint64_t>(event.time.count()); };
  MergeHeap<std::size_t> heap;
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    if (!lanes_[i].empty()) heap.push({key(lanes_[i][0]), i, i});
  }
  std::vector<std::size_t> taken(lanes_.size());
  while (!heap.empty() && heap.top().time <= static_cast<std::uint64_t>(until.count())) {
    const std::vector<Event>& events = lanes_[heap.top().value];
    std::size_t& count = taken[heap.top().value];
    Event& event = out.emplace_back(events[count++]);
    event.time = released_ = std::max(released_, event.time);
    if (count == events.size()) {
      heap.pop();
    } else {
      heap.retime_top(key(events[count]));
    }
  }
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    lanes_[i].erase(lanes_[i].begin(), lanes_[i].begin() + static_cast<std::ptrdiff_t>(taken[i]));
  }
}

}  // namespace tsuite
