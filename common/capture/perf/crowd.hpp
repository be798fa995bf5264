// Threads that are each within their ration of stacks, but take too many together.
#pragma once

#include "common/base/hash_map.hpp"
#include "common/base/units.hpp"
#include "common/capture/perf/tid_ranges.hpp"

namespace tsuite {

/// They are too many for a filter to name, but the threads of a pool have neighbouring ids. So a crowd is a
/// few ranges, and whoever else has an id in one of them is in it too.
class Crowd {
 public:
  static constexpr std::size_t most_ranges = 16;

  const TidRanges& ranges() const { return ranges_; }
  bool contains(Tid thread) const { return in_ranges(ranges_, thread); }
  void count_outsider(Tid thread, Nanos time);
  void count_members(std::uint64_t events) { members_.events += events; }
  /// Grows if the outsiders take over `limit` stacks a second, and ends when it has calmed down. Its members'
  /// events are counted `period` at a time. True if it has changed.
  bool review(Nanos now, double limit, std::uint64_t period);
  /// The next review ends it.
  void disband() { disbanded_ = !ranges_.empty(); }

 private:
  struct Outsider {
    Span seen;
    std::uint64_t stacks = 0;
  };
  struct Members {
    Nanos since;
    std::uint64_t events = 0;
    double calm_rate = 0;  // as it was when the crowd last grew: a budget's limit rises because of it
  };

  /// Takes in the busiest neighbours, until the rest have had half of `allowed`. False if all are within it.
  bool grow(double allowed);
  bool end_if_calm(Nanos now, std::uint64_t period);

  TidRanges ranges_;
  bool disbanded_ = false;
  Members members_;
  Nanos reviewed_;
  // All since `since_`.
  Nanos since_;
  HashMap<Tid, Outsider> outsiders_;
  std::uint64_t outsiders_stacks_ = 0;
};

}  // namespace tsuite
