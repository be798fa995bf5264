// The recent past of every CPU: who held it, and when it was idle.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "common/base/ranges.hpp"
#include "common/base/units.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::sched {

/// A set of moments that can say quickly how much of a span it holds.
class SpanSet {
 public:
  /// Spans come in order, and do not overlap.
  void append(Span span) {
    if (span.empty()) return;
    if (!pieces_.empty() && pieces_.back().span.end == span.begin) {
      pieces_.back().span.end = span.end;
    } else {
      pieces_.push_back(
          {span, pieces_.empty() ? 0_ns : pieces_.back().before + pieces_.back().span.length()});
    }
  }
  void clear() { pieces_.clear(); }
  Nanos within(Span span) const { return pieces_.empty() ? 0_ns : until(span.end) - until(span.begin); }

 private:
  struct Piece {
    Span span;
    Nanos before;  // the length of all earlier pieces
  };

  Nanos until(Nanos time) const {
    const auto next = partition_point_near(pieces_, latest_found_,
                                           [&](const Piece& piece) { return piece.span.begin < time; });
    if (next == pieces_.begin()) return 0_ns;
    const Piece& piece = *(next - 1);
    return piece.before + std::min(time, piece.span.end) - piece.span.begin;
  }

  std::vector<Piece> pieces_;
  mutable std::ptrdiff_t latest_found_ = 0;
};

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
  void fold(const Folding& folding);

  /// The slices that overlap the stay, in order, and not clipped to it.
  std::span<const Slice> during(const Stay& stay) const;

  /// Prepares other_cpu_idle() for the slices held now.
  void index_idleness();
  /// For how much of the stay some other CPU was idle.
  Nanos other_cpu_idle(const Stay& stay) const;

 private:
  struct Lane {
    std::vector<Slice> slices;
    SpanSet alone_idle;
    mutable std::ptrdiff_t latest_found = 0;  // by during()
  };
  std::vector<Lane> lanes_;
  SpanSet any_idle_;
};

}  // namespace tsuite::sched
