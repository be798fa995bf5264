// One period's results, summed by group.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "monitor/metrics/delay_counts.hpp"
#include "monitor/metrics/roster.hpp"
#include "sched/blame/blame.hpp"
#include "why/analysis/result.hpp"

namespace tsuite::monitor {

/// The sums whose labels come from fixed lists.
struct GroupTimes {
  DelayBuckets delays;
  Nanos running;
  Nanos delay_while_idle;
  Nanos delay_unexplained;
  std::array<Nanos, raw(Activity::other) + 1> blocked{};
  Nanos estimated_stacks;  // these two are parts of `blocked`
  Nanos missing_stacks;
  std::array<Nanos, raw(why::FindingKind::unknown) + 1> held{};

  GroupTimes& operator+=(const GroupTimes& other);
};

/// Longest first.
using NamedTimes = std::vector<std::pair<std::string, Nanos>>;

struct GroupSums {
  std::string name;
  Nanos activity;  // its time with work to do
  GroupTimes times;
  NamedTimes behind;  // its delay, by the group that ran instead
  NamedTimes quotas;  // and by the cgroup whose quota stopped it
};

struct PeriodSums {
  Nanos length;
  Nanos unknown;
  std::vector<GroupSums> groups;  // the busiest first
  Names living;                   // the groups, in the target or not, that have threads
};

/// At the end of a period. It takes the counts out of `delays`.
PeriodSums sum_period(const Timeline& timeline, GroupBy by, const why::WhyResult& result,
                      const sched::Blame& blame, DelayCounts& delays);

}  // namespace tsuite::monitor
