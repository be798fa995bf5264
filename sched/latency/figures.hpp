// The sums that describe how a thread, or a group of them, was scheduled.
#pragma once

#include <cstdint>
#include <optional>

#include "common/base/histogram.hpp"
#include "common/base/prefetch.hpp"
#include "common/timeline/intervals.hpp"

namespace tsuite::sched {

/// Whether the delay went on beyond an edge of the window, or into a hole.
inline bool is_open_ended(const Wait& wait) {
  return wait.open_end || (wait.open_begin && wait.blocked.empty());
}

/// It fills four cache lines, of which a Run needs only the first.
struct alignas(cache_line) Figures {
  Nanos runtime;
  std::uint64_t switches = 0;
  std::uint64_t migrations = 0;
  Nanos blocked;
  Nanos unknown;
  Nanos wakeup_delay;
  Nanos preempt_delay;
  Span worst;  // the longest delay, and the earliest of equals
  bool worst_open_ended = false;
  Histogram delays;

  void add(const Run& run) {
    runtime += run.span.length();
    switches += run.switched_in ? 1 : 0;
    migrations += run.migrated ? 1 : 0;
  }
  void add(const Wait& wait) {
    blocked += wait.blocked.length();
    if (!wait.delayed && wait.queued.empty()) return;
    const Nanos delay = wait.queued.length();
    (wait.preempted() && !wait.newborn ? preempt_delay : wakeup_delay) += delay;
    if (delay >= worst.length()) consider(wait.queued, is_open_ended(wait));
    delays.add(delay);
  }

  void merge(const Figures& other) {
    runtime += other.runtime;
    blocked += other.blocked;
    unknown += other.unknown;
    wakeup_delay += other.wakeup_delay;
    preempt_delay += other.preempt_delay;
    switches += other.switches;
    migrations += other.migrations;
    if (other.delays.count() > 0) consider(other.worst, other.worst_open_ended);
    delays.merge(other.delays);
  }

  Nanos delay() const { return delays.total(); }
  Nanos wall() const { return runtime + delay() + blocked + unknown; }
  std::optional<Nanos> worst_at() const {
    return delays.count() > 0 ? std::optional(worst.begin) : std::nullopt;
  }
  /// It ran, or waited to.
  bool active() const { return runtime > 0_ns || switches > 0 || delays.count() > 0; }

 private:
  void consider(Span delay, bool open_ended) {
    const bool ties = delay.length() == worst.length();
    if (delays.count() > 0 && (ties ? delay.begin >= worst.begin : delay.length() < worst.length())) return;
    worst = delay;
    worst_open_ended = open_ended;
  }
};
static_assert(sizeof(Figures) == 4 * cache_line);

}  // namespace tsuite::sched
