// Folds threads that behave alike.
#pragma once

#include <vector>

#include "why/analysis/result.hpp"

namespace tsuite::why {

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

}  // namespace tsuite::why
