// Two latency reports side by side. Ids differ between runs, so rows are matched by name.
#pragma once

#include "sched/latency/latency_render.hpp"

namespace tsuite::sched {

struct Comparison {
  struct Pair {
    std::string name;
    std::optional<Figures> before;
    std::optional<Figures> after;
  };
  struct Side {
    Nanos duration;
    bool has_wakeups = true;
  };
  Side before;
  Side after;
  std::vector<Pair> pairs;  // in the later report's order, and then those that only the baseline has
  Pair total;
};

Comparison compare(const LatencyReport& before, const LatencyReport& after);

/// In tables and CSV the comparison takes the place of the rows; JSON gains the member `baseline`.
Report render_comparison(const Comparison& comparison, const LatencyReport& after, const LatencyView& view);

}  // namespace tsuite::sched
