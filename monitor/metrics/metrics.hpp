// The counters of all periods so far. They outlast a session, so they hold names, and no ids.
#pragma once

#include "monitor/metrics/exposition.hpp"
#include "monitor/metrics/period_sums.hpp"

namespace tsuite::monitor {

class Metrics {
 public:
  explicit Metrics(const Grouping& grouping) : by_(grouping.by), groups_(grouping.most) {}

  void add(const PeriodSums& period);
  void write(Exposition& out) const;

 private:
  static constexpr std::size_t most_neighbours = 10;
  static constexpr std::size_t most_quotas = 3;

  struct Group {
    GroupTimes times;
    Roster<Nanos> behind{most_neighbours};
    Roster<Nanos> quotas{most_quotas};
  };

  static void write_histogram(Exposition& out, const std::string& labels, const DelayBuckets& delays);
  void write_delay(Exposition& out, const std::string& labels, const Group& group) const;

  GroupBy by_;
  Roster<Group> groups_;
  Nanos traced_;
  Nanos unknown_;
};

}  // namespace tsuite::monitor
