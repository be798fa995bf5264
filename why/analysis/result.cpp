#include "why/analysis/result.hpp"

namespace tsuite::why {

Nanos Account::busy() const {
  Nanos time = running + runnable;
  for (const Cause& wait : waits) {
    if (wait.place->held_up) time += wait.time;
  }
  return time;
}

// On a crowded machine even an idle thread's few wakeups queue for a while.
bool Account::idle() const {
  return ratio(busy() - runnable, wall()) < 0.01 && ratio(runnable, wall()) < 0.1;
}

}  // namespace tsuite::why
