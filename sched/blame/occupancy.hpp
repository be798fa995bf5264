// The recent past of every CPU: who held it, and when it was idle.
#pragma once

#include <span>
#include <vector>

#include "common/timeline/timeline.hpp"
#include "sched/blame/coverage.hpp"

namespace tsuite::sched {

/// A Run, made small.
struct Slice {
  Span span;
  const Thread* thread = nullptr;
  Priority priority = no_priority;
  bool idle = false;
};

/// A part of a delay that was spent on one CPU's queue.
struct Stay {
  Span span;
  Cpu cpu = no_cpu;
};

/// Calls `visit` with each Stay of a delay. They tile `wait.queued`.
template <typename Visit>
void for_each_stay(const Wait& wait, Visit visit) {
  Stay stay{wait.queued, wait.queues.empty() ? wait.cpu : wait.queues.front().cpu};
  for (const QueueStay& next : wait.queues) {
    stay.span.end = Span{stay.span.begin, wait.queued.end}.clamp(next.since);
    if (!stay.span.empty()) visit(stay);
    stay = {{stay.span.end, wait.queued.end}, next.cpu};
  }
  if (!stay.span.empty()) visit(stay);
}

class Occupancy {
 public:
  /// Time that no Run covers is unknown.
  void add(const Run& run);
  /// Adds what the CPU is doing now, and will do `until` the next event. Its Run will replace that.
  void catch_up(const Timeline& timeline, Cpu cpu, Nanos until);
  void catch_up(const Timeline& timeline);
  void forget_before(Nanos time);

  /// The slices that overlap the stay, in order, and not clipped to it.
  std::span<const Slice> during(const Stay& stay) const;

  /// Prepares other_cpu_idle() for the slices held now.
  void index_idleness();
  /// For how much of the stay some other CPU was idle.
  Nanos other_cpu_idle(const Stay& stay) const;

 private:
  struct Lane {
    std::vector<Slice> slices;
    Coverage alone_idle;
  };
  std::vector<Lane> lanes_;
  Coverage any_idle_;
};

}  // namespace tsuite::sched
