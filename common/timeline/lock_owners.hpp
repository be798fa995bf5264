// Who holds the lock that a sleeper is waiting for, where the lock itself says.
#pragma once

#include "common/timeline/timeline.hpp"

namespace tsuite {

class LockOwners {
 public:
  explicit LockOwners(const Timeline& timeline) : timeline_(timeline) {}

  void on_event(const Event& event) {
    const LockOwner* reading = event.as<LockOwner>();
    const Thread* waiter = reading != nullptr ? timeline_.find(event.tid) : nullptr;
    if (waiter != nullptr) latest_[*waiter] = {{reading->since, event.time}, timeline_.find(reading->owner)};
  }

  /// For a wait that is still open, and so has no waker. Null if its lock was not read during it.
  const Thread* holder(const Wait& wait) const {
    const Reading* reading = latest_.find(*wait.thread);
    const bool asleep = wait.open_end && wait.queued.empty() && wait.waker.kind == Waker::Kind::unknown;
    return asleep && reading != nullptr && (wait.open_begin || reading->span.begin >= wait.blocked.begin)
               ? reading->owner
               : nullptr;
  }

 private:
  struct Reading {
    Span span;
    const Thread* owner = nullptr;
  };

  const Timeline& timeline_;
  PerThread<Reading> latest_;
};

}  // namespace tsuite
