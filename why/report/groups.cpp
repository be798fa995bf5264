#include "why/report/groups.hpp"

#include <algorithm>
#include <map>

#include "why/report/lines.hpp"

namespace tsuite::why {
namespace {

constexpr double least_likeness = 0.5;
constexpr double main_habit = 0.2;
/// Past this many groups of one name, a thread joins the nearest.
constexpr std::size_t most_kinds = 12;

/// The share of a thread's time at each reason and call site.
using Habits = std::map<std::pair<Activity, std::string_view>, double>;

Habits habits_of(const ThreadTimes& times) {
  // Whether it runs or queues depends on its neighbours.
  Habits habits{{{Activity::running, ""}, ratio(times.running + times.runnable, times.wall())},
                {{Activity::unknown, ""}, ratio(times.unknown, times.wall())}};
  for (const Cause& wait : times.waits) {
    const std::vector<std::string>& functions = wait.place->site.functions;
    const std::string_view site = functions.empty() ? std::string_view() : functions.front();
    habits[{wait.place->doing, site}] += ratio(wait.time, times.wall());
  }
  return habits;
}

bool lacks_a_main_habit(const Habits& one, const Habits& of) {
  return std::any_of(of.begin(), of.end(), [&](const auto& habit) {
    return habit.second >= main_habit && one.count(habit.first) == 0;
  });
}

double likeness(const Habits& one, const Habits& other) {
  if (lacks_a_main_habit(one, other) || lacks_a_main_habit(other, one)) return 0;
  double shared = 0;
  for (const auto& [habit, share] : one) {
    if (const auto same = other.find(habit); same != other.end()) shared += std::min(share, same->second);
  }
  return shared;
}

struct Kind {
  std::size_t group;
  Habits habits;  // of its first member
};

}  // namespace

Nanos Group::sum(Nanos ThreadTimes::*part) const {
  Nanos total;
  for (const ThreadTimes* member : members) total += member->*part;
  return total;
}

Nanos Group::wall() const {
  return sum(&ThreadTimes::running) + sum(&ThreadTimes::runnable) + sum(&ThreadTimes::blocked) +
         sum(&ThreadTimes::unknown);
}

std::vector<const Participant*> Group::threads() const {
  std::vector<const Participant*> threads;
  threads.reserve(members.size());
  for (const ThreadTimes* member : members) threads.push_back(member->thread);
  return threads;
}

std::vector<Group> group_threads(const WhyResult& result, bool fold) {
  struct Ranked {
    Group group;
    Nanos weight;
  };
  std::vector<Ranked> groups;
  std::map<std::pair<bool, std::string_view>, std::vector<Kind>> kinds_by_name;
  for (const ThreadTimes& times : result.threads) {
    const bool idle = result.sets_aside(times);
    std::size_t chosen = groups.size();
    if (fold) {
      std::vector<Kind>& kinds = kinds_by_name[{idle, name_stem(times.thread)}];
      Habits habits = habits_of(times);
      double best = kinds.size() < most_kinds ? least_likeness : -1;
      for (const Kind& kind : kinds) {
        const double shared = likeness(habits, kind.habits);
        if (shared > best) std::tie(best, chosen) = std::pair(shared, kind.group);
      }
      if (chosen == groups.size()) kinds.push_back({chosen, std::move(habits)});
    }
    if (chosen == groups.size()) groups.push_back({{.idle = idle}, 0_ns});
    groups[chosen].group.members.push_back(&times);
    groups[chosen].weight += result.sets_idle_aside && !idle ? times.busy() : times.wall();
  }
  std::stable_sort(groups.begin(), groups.end(), [](const Ranked& a, const Ranked& b) {
    return std::pair(a.group.idle, b.weight) < std::pair(b.group.idle, a.weight);
  });
  std::vector<Group> sorted;
  sorted.reserve(groups.size());
  for (Ranked& ranked : groups) sorted.push_back(std::move(ranked.group));
  return sorted;
}

}  // namespace tsuite::why
