// Who holds the lock that a sleeper is waiting for, where the lock itself says.
#pragma once

#include <optional>

#include "common/base/hash_map.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite {

class LockOwners {
 public:
  explicit LockOwners(const Timeline& timeline) : timeline_(timeline) {}

  void on_event(const Event& event) {
    if (const LockOwner* reading = event.as<LockOwner>()) add(event.tid, *reading);
  }
  void forget(const Thread& thread);

  /// For a wait whose waker cannot tell: one that is still open, or a deadlock that a signal or a timeout
  /// broke. Null for any other, and if its lock was not read during it.
  const Thread* holder(const Wait& wait) const { return latest_.empty() ? nullptr : find_holder(wait); }
  /// For a wait that has a holder: where that was asleep when the lock was read, if it was.
  StackId holder_stack(const Wait& wait) const;

 private:
  /// Tells one of a thread's sleeps from another. g++ 12 cannot take default values here.
  struct Sleep {
    Nanos since;  // 0 if it began before the window
    StackId stack;
    CallId call;

    bool operator==(const Sleep&) const = default;
  };
  struct Reading {
    Tid owner = Tid::none;
    Nanos time;
    Sleep sleep;
    std::optional<Sleep> owners_sleep;
  };

  void add(Tid waiter, const LockOwner& owner);
  const Thread* find_holder(const Wait& wait) const;
  std::optional<Sleep> sleep_of(Tid tid) const;
  const Reading* reading_of(const Thread* thread) const;
  bool leads_to_cycle(const Reading& first) const;

  const Timeline& timeline_;
  HashMap<Tid, Reading> latest_;
};

}  // namespace tsuite
