// What one thread has been doing: its recent time exactly, and older time as totals.
#pragma once

#include <cstdint>
#include <vector>

#include "common/timeline/intervals.hpp"
#include "why/analysis/place.hpp"

namespace tsuite::why {

/// What ended a wait: a thread that ran at `place`. With no thread, `place` is an interrupt or unexplained.
struct Link {
  const Thread* thread = nullptr;
  PlaceId place = unexplained_place(Unexplained::cut);

  bool operator==(const Link&) const = default;
};

/// `time` of `span` was spent at `place`. That is all of it, unless the piece comes from totals.
struct Piece {
  Span span;
  double time = 0;
  PlaceId place{};
  Link waker;
  bool from_totals = false;
};

/// Only time off the CPU is stored: whatever lies between is running.
class History {
 public:
  /// The waits that are always kept exactly. Up to twice as many may be.
  static constexpr std::size_t exact_waits = 256;

  /// Every interval of the thread must be announced, in order, by one of these.
  void add_run(Span span) {
    start_at(span.begin);
    ran_until_ = span.end;
  }
  void add_wait(const Wait& wait, PlaceId place, Link waker);
  void add_gap(Span span);
  /// For the sleeps from then on, which have turned out to be one wait.
  void set_wakers(Nanos since, Link waker);

  void fold(const Folding& folding);
  /// For an heir, which has no times of its own: any span of it is made up like all of its threads' lives.
  void absorb(const History& other);

  /// Appends the pieces that make up `span`, which must end no later than the thread's present run.
  void collect(Span span, std::vector<Piece>& pieces) const;
  /// How many records it holds.
  std::size_t size() const;

 private:
  /// Blocked from `begin`, and runnable from `woken` to `end`.
  struct ExactWait {
    Nanos begin;
    Nanos woken;
    Nanos end;
    const Thread* waker;
    PlaceId waker_place;
    PlaceId place;
  };
  struct Part {
    PlaceId place;
    Link waker;
    Nanos time;
  };
  /// Older time, as totals.
  struct Summary {
    Span span;
    std::vector<Part> parts;  // they add up to the span

    void add(Part part);
  };

  void start_at(Nanos time) {
    if (born_ == Nanos::max()) born_ = time;
  }
  void push(const ExactWait& exact);
  void add_exact_waits(Summary& summary, std::size_t count, Nanos length) const;
  void summarise_oldest_waits();
  void merge_two_summaries();
  Nanos exact_since() const { return summaries_.empty() ? born_ : summaries_.back().span.end; }

  Nanos born_ = Nanos::max();
  Nanos ran_until_;
  bool inherited_ = false;  // then it has one summary, and nothing else
  Link creator_;
  std::vector<Summary> summaries_;
  std::vector<ExactWait> exact_;
};

}  // namespace tsuite::why
