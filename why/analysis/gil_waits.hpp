// Makes one wait of a thread's tries for the GIL, and finds who held it meanwhile.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "why/analysis/history.hpp"
#include "why/analysis/places.hpp"

namespace tsuite::why {

/// A waiter is woken by a timer every 5 ms, and at last by whoever held the GIL last, however briefly. So
/// each stretch of its wait goes to the thread whose release ended that stretch.
class GilWaits {
 public:
  struct Tenure {
    Span span;
    Link holder;
  };
  struct Whole {
    PlaceId place{};
    Nanos blocked;
    std::vector<Tenure> tenures;  // they also hold the moments between tries, unless those were long
    Wait stall;                   // the longest part in which the GIL is known to have been taken
    Link chief_holder;            // in that
  };

  GilWaits(const Places& places, const PerThread<History>& histories)
      : places_(places), histories_(histories) {}

  /// Call it for every wait, first. The thread's earlier tries, if this wait is not one more.
  std::optional<Whole> end_before(const Wait& wait, PlaceId place);
  /// For a wait for the GIL. The whole, if it ends with this.
  std::optional<Whole> add(const Wait& wait, PlaceId place, Link waker);
  /// Afterwards it knows no thread.
  std::vector<Whole> end_all();

 private:
  struct Release {
    Nanos time;
    Link holder;
  };
  struct Tries {
    Wait last;
    PlaceId place{};
    Nanos blocked;
    std::vector<Span> stretches;  // between them it waited for a CPU
    Link waker;
    Nanos resumed;
  };

  void note_release(const Thread& thread, Release release);
  bool slept_in(const Thread& thread, Span span) const;
  void share_out(const Tries& tries, Span stretch, std::vector<Tenure>& tenures);
  Whole close(const Tries& tries);

  const Places& places_;
  const PerThread<History>& histories_;
  std::map<std::uint32_t, Tries> open_;  // by the thread's index
  std::map<Tid, std::deque<Release>> releases_;
};

}  // namespace tsuite::why
