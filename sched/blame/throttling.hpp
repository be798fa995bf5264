// When cgroups were throttled. No tracepoint tells: cpu.stat says how much, and the trace shows where it
// fits.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "common/base/hash_map.hpp"
#include "sched/blame/occupancy.hpp"

namespace tsuite::sched {

class Throttling {
 public:
  struct Stop {
    Span span;
    NameId cgroup = NameId::none;  // the one with the quota; none if that is out of sight
  };

  Throttling(const Timeline& timeline, Occupancy& occupancy) : timeline_(timeline), occupancy_(occupancy) {}

  /// A stay that has ended.
  void add(NameId cgroup, const Stay& stay);
  void add(Nanos time, const CgroupStat& reading);
  /// Looks for the signs of a quota that has no readings, as one above a cgroup namespace.
  void note_if_barred(const Wait& wait);
  /// Decides on the stays that no reading has followed.
  void end_window(Span window);

  /// Readings still to come may change what is said of this much of the past.
  Nanos hindsight() const;
  void forget_before(Nanos time);
  /// Replaces `stops` with the throttled parts of a stay, in order and without overlaps.
  void find(NameId cgroup, const Stay& stay, std::vector<Stop>& stops);

 private:
  struct Quota {
    CgroupStat reading;
    Nanos read_at;
    Nanos last_throttled = 0_ns - Nanos::max();
    Nanos ahead;     // marked as throttled before cpu.stat had counted it
    Nanos ordinary;  // the longest stall that the last reading left to competition
    std::deque<Stay> stays;
    std::map<Cpu, std::vector<Span>> stops;

    Nanos period() const;
    /// Only its effect could be read, and it may be that of any ancestor.
    bool out_of_reach() const { return reading.quota_us == 0; }
  };
  /// A thread of the cgroup waited for this CPU, and none of its threads ran there.
  struct Stall {
    Stay stay;
    Nanos certain;  // this much, from its beginning, can only be throttling
  };

  const std::vector<Quota*>& quotas_over(NameId cgroup);
  bool limits(const Quota& quota, const Thread* thread);
  /// Those that the next reading may be about. With `now`, also those that are still open then.
  std::vector<Stay> recent_stays(const Quota& quota, std::optional<Nanos> now);
  std::vector<Stall> stalls_in(const Quota& quota, const std::vector<Stay>& stays);
  void share_out(Quota& quota, std::vector<Stall> stalls, Nanos throttled);
  void find_unread(NameId cgroup, const Stay& stay, std::vector<Stop>& stops);
  static void mark(Quota& quota, const Stall& stall, Nanos length);

  const Timeline& timeline_;
  Occupancy& occupancy_;
  std::map<NameId, Quota> quotas_;
  HashMap<NameId, std::vector<Quota*>> quotas_over_;
  /// When a thread of each cgroup was kept off an idle CPU: in order, disjoint, and never none.
  std::map<NameId, std::vector<Span>> barred_;
};

}  // namespace tsuite::sched
