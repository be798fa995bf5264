#include "common/timeline/lock_owners.hpp"

#include <algorithm>

namespace tsuite {
namespace {

/// A program that backs off after a short timeout is not deadlocked.
constexpr Nanos least_broken_deadlock = 200_ms;

/// In a PID namespace, a thread that slept from before the trace becomes another Thread when it first runs.
Tid key_of(const Thread& thread) {
  return thread.local_tid != LocalTid::none ? placeholder_tid(thread.local_tid) : thread.tid;
}

}  // namespace

void LockOwners::add(Tid waiter, const LockOwner& owner) {
  const std::optional<Sleep> sleep = sleep_of(waiter);
  if (!sleep || sleep->since > owner.since) return;
  // Of the readings after the window, the first is nearest to it.
  const Reading* last = reading_of(timeline_.find(waiter));
  if (last != nullptr && last->time > timeline_.window().end) return;
  latest_[key_of(*timeline_.find(waiter))] = {owner.owner, owner.since, *sleep, sleep_of(owner.owner)};
}

void LockOwners::forget(const Thread& thread) {
  // Its id may be another's by now.
  if (timeline_.find(thread.tid) == &thread) latest_.erase(key_of(thread));
}

const Thread* LockOwners::find_holder(const Wait& wait) const {
  const bool asleep = wait.open_end && wait.queued.empty() && wait.waker.kind == Waker::Kind::unknown;
  const Reading* found =
      asleep || wait.blocked.length() >= least_broken_deadlock ? reading_of(wait.thread) : nullptr;
  if (found == nullptr) return nullptr;
  const Reading& reading = *found;
  // The window's edge hides when a wait began, which leaves only its place to know it by.
  const bool same_wait = wait.open_begin
                             ? reading.sleep.stack == wait.stack && reading.sleep.call == wait.call
                             : reading.sleep.since == wait.blocked.begin;
  if (!same_wait || (!asleep && !leads_to_cycle(reading))) return nullptr;
  // An owner that has since come to wait for a lock may have let this one go first, and is in no cycle then.
  const Thread* owner = timeline_.find(reading.owner);
  const Reading* next = reading_of(owner);
  return next != nullptr && next->sleep.since > reading.time ? nullptr : owner;
}

StackId LockOwners::holder_stack(const Wait& wait) const {
  return reading_of(wait.thread)->owners_sleep.value_or(Sleep{}).stack;
}

std::optional<LockOwners::Sleep> LockOwners::sleep_of(Tid tid) const {
  const Thread* thread = timeline_.find(tid);
  const std::optional<Wait> wait = thread != nullptr ? timeline_.current_wait(*thread) : std::nullopt;
  if (!wait || wait->preempted()) return std::nullopt;
  const Nanos since = wait->open_begin ? 0_ns : wait->blocked.begin;
  return wait->estimated ? Sleep{since} : Sleep{since, wait->stack, wait->call};
}

const LockOwners::Reading* LockOwners::reading_of(const Thread* thread) const {
  const auto found = thread != nullptr ? latest_.find(key_of(*thread)) : latest_.end();
  return found != latest_.end() ? &found->second : nullptr;
}

// Each owner must have been in the very sleep that its own reading is of.
bool LockOwners::leads_to_cycle(const Reading& first) const {
  std::vector<const Reading*> path{&first};
  while (const Reading* next = reading_of(timeline_.find(path.back()->owner))) {
    if (path.back()->owners_sleep != next->sleep) return false;
    if (std::ranges::find(path, next) != path.end()) return true;
    path.push_back(next);
  }
  return false;
}

}  // namespace tsuite
