#include "why/findings/deadlocks.hpp"

#include <algorithm>

namespace tsuite::why {

Deadlocks::Deadlocks(const std::vector<OpenWait>& waits) {
  for (const OpenWait& wait : waits) waiters_[wait.thread] = {&wait};
  for (const OpenWait& wait : waits) walk_from(wait.thread);
}

// A walk ends at a thread that waits for nothing, on an earlier walk, or on itself.
void Deadlocks::walk_from(const Participant* thread) {
  std::vector<Waiter*> path;
  auto next = waiters_.find(thread);
  for (; next != waiters_.end() && !next->second.visited; next = waiters_.find(next->second.wait->holder)) {
    next->second.visited = true;
    path.push_back(&next->second);
  }
  if (next == waiters_.end()) return;
  const Cycle* found = next->second.cycle;
  if (auto member = std::ranges::find(path, &next->second); member != path.end()) {
    Cycle& cycle = cycles_.emplace_back();
    for (; member != path.end(); ++member) cycle.push_back(*(*member)->wait);
    const auto first =
        std::ranges::min_element(cycle, {}, [](const OpenWait& wait) { return wait.thread->name.tid; });
    std::rotate(cycle.begin(), first, cycle.end());
    found = &cycle;
  }
  for (Waiter* waiter : path) waiter->cycle = found;
}

const Deadlocks::Cycle* Deadlocks::behind(const Cause& wait) const {
  const auto found = waiters_.find(wait.thread);
  return found != waiters_.end() && found->second.wait->place == wait.place ? found->second.cycle : nullptr;
}

}  // namespace tsuite::why
