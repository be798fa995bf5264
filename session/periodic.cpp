#include "session/periodic.hpp"

#include <algorithm>
#include <vector>

namespace tsuite {

void PeriodicObserver::on_wait(const Wait& wait) {
  current_->on_wait(wait);
  if (lock_owners_.empty() || (wait.open_end && wait.queued.empty())) return;
  lock_owners_.erase(wait.thread->tid);
}

void PeriodicObserver::on_event(const Event& event, const Thread* thread) {
  current_->on_event(event, thread);
  if (!recording::StandingFacts::may_be_among(event)) return;
  facts_.on_event(event);
  if (const auto* device = event.as<DeviceName>()) devices_[device->device] = event;
  if (const auto* reading = event.as<LockOwner>()) {
    const Thread* waiter = timeline_.find(event.tid);
    const std::optional<Wait> wait = waiter != nullptr ? timeline_.current_wait(*waiter) : std::nullopt;
    const bool of_this_wait = wait && (wait->open_begin || wait->blocked.begin <= reading->since);
    if (of_this_wait) lock_owners_[waiter->tid] = event;
  }
}

void PeriodicObserver::on_window_end(Span window) {
  current_->on_window_end(window);
  // A trace that ends with a period leaves an empty one behind.
  if (!window.empty() || !concluded_) conclude(window);
  concluded_ = true;
  facts_.prune();
  begin_period();
}

void PeriodicObserver::begin_period() {
  current_ = &make_analysis();
  std::vector<Event> standing;
  for (const auto& [device, event] : devices_) standing.push_back(event);
  facts_.restate(standing);
  for (auto entry = lock_owners_.begin(); entry != lock_owners_.end();) {
    const Thread* waiter = timeline_.find(entry->first);
    if (waiter == nullptr || waiter->dead) {
      entry = lock_owners_.erase(entry);
    } else {
      standing.push_back((entry++)->second);
    }
  }
  std::ranges::stable_sort(standing, {}, &Event::time);
  for (const Event& event : standing) current_->on_event(event, nullptr);
}

}  // namespace tsuite
