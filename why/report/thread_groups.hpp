// Folds threads that behave alike.
#pragma once

#include <vector>

#include "why/analysis/result.hpp"

namespace tsuite::why {

struct Findings;

struct ThreadGroup {
  std::vector<const ThreadTimes*> members;
  bool idle = false;

  Nanos sum(Nanos ThreadTimes::*part) const;
  Nanos wall() const;
  std::uint64_t thread_count() const;
  std::vector<const Participant*> threads() const;
};

/// Threads are alike if their names differ only in a number, and most of their time goes to the same things.
/// The busiest group is first, and idle ones are last. With `fold` unset, each thread is a group.
std::vector<ThreadGroup> group_threads(const WhyResult& result, bool fold);
/// The same with the victims of the findings first, and as idle only those that have nothing to tell.
std::vector<ThreadGroup> rank_groups(const WhyResult& result, const Findings& findings, bool fold);

}  // namespace tsuite::why
