#include "why/report/thread_groups.hpp"

#include <algorithm>
#include <map>

#include "why/findings/findings.hpp"
#include "why/report/cause_lines.hpp"

namespace tsuite::why {
namespace {

constexpr double least_likeness = 0.5;
constexpr double main_share = 0.2;
/// Past this many groups of one name, a thread joins the nearest.
constexpr std::size_t most_patterns = 12;

/// The share of a thread's time at each reason and call site.
using TimeShares = std::map<std::pair<Activity, std::string_view>, double>;

TimeShares shares_of(const ThreadTimes& times) {
  // Whether it runs or queues depends on its neighbours.
  TimeShares shares{{{Activity::running, ""}, ratio(times.running + times.runnable, times.wall())},
                    {{Activity::unknown, ""}, ratio(times.unknown, times.wall())}};
  for (const Cause& wait : times.waits) {
    const std::vector<std::string>& functions = wait.place->site.functions;
    const std::string_view site = functions.empty() ? std::string_view() : functions.front();
    shares[{wait.place->doing, site}] += ratio(wait.time, times.wall());
  }
  return shares;
}

bool lacks_a_main_share(const TimeShares& one, const TimeShares& of) {
  return std::any_of(of.begin(), of.end(), [&](const auto& entry) {
    return entry.second >= main_share && one.count(entry.first) == 0;
  });
}

double likeness(const TimeShares& one, const TimeShares& other) {
  if (lacks_a_main_share(one, other) || lacks_a_main_share(other, one)) return 0;
  double shared = 0;
  for (const auto& [entry, share] : one) {
    if (const auto same = other.find(entry); same != other.end()) shared += std::min(share, same->second);
  }
  return shared;
}

struct Pattern {
  std::size_t group;
  TimeShares shares;  // of its first member
};

bool only_idles(const ThreadTimes& times, const WhyResult& result) {
  // With no stack, a wait for a lock looks like a wait for work.
  if (result.has_stacks && ratio(times.no_stack_since(result.window.begin), times.wall()) >= 0.2)
    return false;
  return times.idle() && !times.stall && std::ranges::none_of(times.waits, [&](const Cause& wait) {
           return wait.verdict.kind == Verdict::Kind::unclear && ratio(wait.time, times.wall()) >= 0.2;
         });
}

/// The victims of the findings come first, in their order.
void put_victims_first(std::vector<ThreadGroup>& groups, const Findings& findings, const WhyResult& result) {
  std::map<const ThreadTimes*, std::size_t> ranks;
  for (std::size_t rank = 0; rank < findings.list.size(); ++rank) {
    const std::vector<Victim>& victims = findings.list[rank].victims;
    for (const Victim& victim : victims) {
      if (victim.time >= victims.front().time / 20) ranks.try_emplace(victim.thread, rank);
    }
  }
  std::map<const ThreadTimes*, std::size_t> group_ranks;
  for (ThreadGroup& group : groups) {
    std::size_t& best = group_ranks[group.members.front()] = findings.list.size();
    for (const ThreadTimes* member : group.members) {
      if (const auto rank = ranks.find(member); rank != ranks.end()) best = std::min(best, rank->second);
    }
    group.idle =
        best == findings.list.size() &&
        std::ranges::all_of(group.members, [&](const ThreadTimes* one) { return only_idles(*one, result); });
  }
  std::ranges::stable_sort(groups, {},
                           [&](const ThreadGroup& group) { return group_ranks[group.members.front()]; });
}

}  // namespace

Nanos ThreadGroup::sum(Nanos ThreadTimes::*part) const {
  Nanos total;
  for (const ThreadTimes* member : members) total += member->*part;
  return total;
}

Nanos ThreadGroup::wall() const {
  return sum(&ThreadTimes::running) + sum(&ThreadTimes::runnable) + sum(&ThreadTimes::blocked) +
         sum(&ThreadTimes::unknown);
}

std::uint64_t ThreadGroup::thread_count() const {
  std::uint64_t count = 0;
  for (const ThreadTimes* member : members) count += member->thread->name.stands_for();
  return count;
}

std::vector<const Participant*> ThreadGroup::threads() const {
  std::vector<const Participant*> threads;
  threads.reserve(members.size());
  for (const ThreadTimes* member : members) threads.push_back(member->thread);
  return threads;
}

std::vector<ThreadGroup> group_threads(const WhyResult& result, bool fold) {
  struct Ranked {
    ThreadGroup group;
    Nanos weight;
  };
  std::vector<Ranked> groups;
  std::map<std::pair<bool, std::string_view>, std::vector<Pattern>> patterns_by_name;
  for (const ThreadTimes& times : result.threads) {
    const bool idle = result.sets_aside(times);
    std::size_t chosen = groups.size();
    if (fold) {
      std::vector<Pattern>& patterns = patterns_by_name[{idle, name_stem(times.thread)}];
      TimeShares shares = shares_of(times);
      double best = patterns.size() < most_patterns ? least_likeness : -1;
      for (const Pattern& pattern : patterns) {
        const double shared = likeness(shares, pattern.shares);
        if (shared > best) std::tie(best, chosen) = std::pair(shared, pattern.group);
      }
      if (chosen == groups.size()) patterns.push_back({chosen, std::move(shares)});
    }
    if (chosen == groups.size()) groups.push_back({{.idle = idle}, 0_ns});
    groups[chosen].group.members.push_back(&times);
    groups[chosen].weight += result.sets_idle_aside && !idle ? times.busy() : times.wall();
  }
  std::stable_sort(groups.begin(), groups.end(), [](const Ranked& a, const Ranked& b) {
    return std::pair(a.group.idle, b.weight) < std::pair(b.group.idle, a.weight);
  });
  std::vector<ThreadGroup> sorted;
  sorted.reserve(groups.size());
  for (Ranked& ranked : groups) sorted.push_back(std::move(ranked.group));
  return sorted;
}

std::vector<ThreadGroup> rank_groups(const WhyResult& result, const Findings& findings, bool fold) {
  std::vector<ThreadGroup> groups = group_threads(result, fold);
  put_victims_first(groups, findings, result);
  return groups;
}

}  // namespace tsuite::why
