// The cycles among the waits that were still open when the trace ended.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "why/analysis/result.hpp"

namespace tsuite::why {

class Deadlocks {
 public:
  /// Each one's holder is the next one's waiter. The lowest thread id is first.
  using Cycle = std::vector<OpenWait>;

  explicit Deadlocks(const std::vector<OpenWait>& waits);

  /// The cycle that a wait is in, or that its holders lead to; or null.
  const Cycle* behind(const Cause& wait) const;

 private:
  struct Waiter {
    const OpenWait* wait = nullptr;
    const Cycle* cycle = nullptr;
    bool visited = false;
  };

  void walk_from(const Participant* thread);

  std::map<const Participant*, Waiter> waiters_;
  std::deque<Cycle> cycles_;
};

}  // namespace tsuite::why
