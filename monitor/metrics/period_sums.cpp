#include "monitor/metrics/period_sums.hpp"

#include <algorithm>
#include <map>

#include "common/base/ranges.hpp"
#include "why/findings/findings.hpp"

namespace tsuite::monitor {
namespace {

using TimesByName = std::map<std::string_view, Nanos>;

NamedTimes ranked(const TimesByName& times) {
  NamedTimes list;
  for (const auto& [name, time] : times) list.emplace_back(group_name(name), time);
  sort_largest_first(list, &NamedTimes::value_type::second);
  return list;
}

class Summer {
 public:
  Summer(const Timeline& timeline, GroupBy by) : timeline_(timeline), catalog_(timeline.catalog()), by_(by) {}

  void add_delays(const sched::Blame& blame, DelayCounts& delays) {
    std::map<std::string_view, std::vector<const Thread*>> members;
    std::set<std::string_view> living;
    for (const Thread* thread : timeline_.threads()) {
      const std::string_view name = raw_group_of(*thread, catalog_, by_);
      const DelayBuckets counts = delays.take(*thread);
      if (!thread->dead) living.insert(name);
      if (!thread->selected) continue;
      members[name].push_back(thread);
      groups_[name].times.delays += counts;
    }
    for (const std::string_view name : living) sums_.living.insert(group_name(name));
    for (const auto& [name, threads] : members) add_blame(groups_[name], blame.split(threads));
  }

  void add_times(const why::WhyResult& result) {
    sums_.length = result.window.length();
    for (const why::ThreadTimes& times : result.threads) {
      GroupSums& group = group_of(*times.thread);
      group.activity += times.busy();
      group.times.running += times.running;
      group.times.estimated_stacks += times.estimated_stacks;
      group.times.missing_stacks += times.no_stack();
      for (const why::Cause& wait : times.waits)
        group.times.blocked[raw(std::min(wait.place->doing, Activity::other))] += wait.time;
      sums_.unknown += times.unknown;
    }
    for (const why::HeldTime& part : why::find_causes(result).held)
      group_of(*part.thread).times.held[raw(part.kind)] += part.time;
  }

  PeriodSums finish() {
    for (auto& [name, group] : groups_) {
      group.name = group_name(name);
      sums_.groups.push_back(std::move(group));
    }
    sort_largest_first(sums_.groups, &GroupSums::activity);
    return std::move(sums_);
  }

 private:
  GroupSums& group_of(const why::Participant& thread) {
    if (by_ == GroupBy::cgroup) return groups_[catalog_.name(thread.cgroup)];
    return groups_[thread.name.comm ? std::string_view(*thread.name.comm) : std::string_view()];
  }

  void add_blame(GroupSums& group, const sched::Split& split) const {
    using enum sched::Share::Cause;
    TimesByName behind;
    TimesByName quotas;
    for (const sched::Share& share : split.shares) {
      if (share.cause == thread)
        behind[share.thread != nullptr ? raw_group_of(*share.thread, catalog_, by_) : other_group] +=
            share.time;
      if (share.cause == throttled) quotas[catalog_.name(share.cgroup)] += share.time;
      if (share.cause == idle) group.times.delay_while_idle += share.time;
      if (share.cause == unknown) group.times.delay_unexplained += share.time;
    }
    group.behind = ranked(behind);
    group.quotas = ranked(quotas);
  }

  const Timeline& timeline_;
  const Catalog& catalog_;
  GroupBy by_;
  std::map<std::string_view, GroupSums> groups_;
  PeriodSums sums_;
};

}  // namespace

GroupTimes& GroupTimes::operator+=(const GroupTimes& other) {
  delays += other.delays;
  for (const auto time : {&GroupTimes::running, &GroupTimes::delay_while_idle, &GroupTimes::delay_unexplained,
                          &GroupTimes::estimated_stacks, &GroupTimes::missing_stacks})
    this->*time += other.*time;
  std::ranges::transform(blocked, other.blocked, blocked.begin(), std::plus());
  std::ranges::transform(held, other.held, held.begin(), std::plus());
  return *this;
}

PeriodSums sum_period(const Timeline& timeline, GroupBy by, const why::WhyResult& result,
                      const sched::Blame& blame, DelayCounts& delays) {
  Summer summer(timeline, by);
  summer.add_delays(blame, delays);
  summer.add_times(result);
  return summer.finish();
}

}  // namespace tsuite::monitor
