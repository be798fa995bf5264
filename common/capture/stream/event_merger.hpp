// Holds each CPU's newest events until every CPU has caught up, so that samples can be joined to them.
#pragma once

#include <span>
#include <vector>

#include "common/event/event.hpp"

namespace tsuite {

class EventMerger {
 public:
  /// Append in time order.
  std::vector<Event>& lane(Cpu cpu);
  /// An event from outside the rings, in any order. At the same time it goes before those from the rings.
  void add(const Event& event);

  /// The held event that a sample was taken at, given the sample's own copy of it; null if there is none.
  Event* find_twin(const Event& sampled);
  /// Up to `reach` of a CPU's held events on each side of a time.
  std::span<Event> neighbours(Cpu cpu, Nanos time, std::ptrdiff_t reach);
  /// Whether the held events show a thread getting a CPU in this span, or have a hole there.
  bool may_have_run(Tid tid, Span span) const;
  /// The traced switch that a switch record at this time tells of: the CPU's last, unless an earlier record
  /// had it. Null too if the switch was not traced, as after the instance has stopped.
  const Event* claim_switch(Cpu cpu, Nanos time);

  /// Appends the events up to `until` in time order. One that has come too late takes the present time.
  void release(Nanos until, std::vector<Event>& out);
  Nanos released_until() const { return released_; }

 private:
  struct Entry {
    Nanos time;
    const Event* event = nullptr;
  };

  std::ptrdiff_t first_after(Cpu cpu, Nanos time);
  void sort_entries();

  /// The first holds the events from outside the rings.
  std::vector<std::vector<Event>> lanes_ = std::vector<std::vector<Event>>(1);
  bool added_in_order_ = true;
  std::vector<Nanos> claimed_until_;          // on each CPU
  std::vector<std::ptrdiff_t> latest_found_;  // the same
  Nanos released_;
  // For release(), and kept for their memory.
  std::vector<Entry> entries_;
  std::vector<Entry> sorted_;
  std::vector<std::uint32_t> ends_;
};

}  // namespace tsuite
