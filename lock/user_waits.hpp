// Turns sleeps on futexes and file locks into waits for a program's locks.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "common/frames/wait_classifier.hpp"
#include "common/timeline/lock_owners.hpp"
#include "common/timeline/retried_waits.hpp"
#include "common/timeline/timeline.hpp"
#include "lock/contention.hpp"
#include "lock/handovers.hpp"
#include "lock/release_log.hpp"

namespace tsuite::lock {

class UserWaits {
 public:
  /// Sleeps that came with neither a stack nor a call, and so may have been for a lock.
  struct Unread {
    std::uint64_t count = 0;
    Nanos time;
  };

  UserWaits(const Timeline& timeline, WaitClassifier& classifier, ContentionSink& sink)
      : timeline_(timeline), classifier_(classifier), sink_(sink), owners_(timeline) {}

  void on_event(const Event& event) { owners_.on_event(event); }
  void on_wait(const Wait& wait);
  void fold(const Folding& folding);
  /// Reports the waits whose holder never showed.
  void finish();
  const Unread& unread() const { return unread_; }
  /// Sleeps whose stacks tell nothing, for want of the kernel's names.
  const Unread& unexplained() const { return unexplained_; }

 private:
  /// A wait that timed out, as the GIL's do every 5 ms. The next release tells who the holder was.
  struct TimedOut {
    Contention contention;
    Span span;
    Nanos woken;
    Nanos resumed;  // when it last got a CPU on its way to the next try
  };
  struct Lock {
    ReleaseLog releases;
    std::vector<TimedOut> timed_out;
    HashMap<Tid, bool> python_waiters;
    HashMap<Tid, bool> releasing_processes;  // as shown by waits that have their own stacks
  };
  struct Known {
    Origin origin;
    Lock* lock = nullptr;
  };
  struct KnownKey {
    const LockWait* futex;
    Tid process;

    bool operator==(const KnownKey&) const = default;
    std::size_t hash() const { return hash_of(reinterpret_cast<std::uintptr_t>(futex), process); }
  };

  void add(const Wait& wait, const Thread* owner);
  const LockWait* classify(const Wait& wait);
  void note_if_unexplained(const Wait& wait);
  const LockWait* file_lock(const Wait& wait);
  const Known& know(const LockWait& futex, const Wait& wait);
  Holder holder(const Thread* thread, StackId stack);
  static bool is_signal(Lock& lock, const LockWait& futex, const Wait& wait);
  static bool is_woken_by_holder(Lock& lock, const Wait& wait);
  void note_release(Lock& lock, const LockWait& futex, const Wait& wait);
  static void join_earlier_tries(Lock& lock, Contention& contention, Span& span);
  void note_preemption(const Wait& wait);
  bool may_try_again(const TimedOut& wait) const;
  void settle_timeouts(Lock& lock, bool split);
  void report(Contention contention, Span span, const Holder& last, const ReleaseLog* releases);

  const Timeline& timeline_;
  WaitClassifier& classifier_;
  ContentionSink& sink_;
  LockOwners owners_;
  RetriedWaits retries_;
  Handovers handovers_{timeline_.catalog()};
  std::map<std::pair<StackId, CallId>, LockWait> file_locks_;
  HashMap<KnownKey, const Known*> known_by_key_;
  std::deque<Known> known_;
  HashMap<LockKey, Lock*> locks_by_key_;
  std::deque<Lock> locks_;
  NameNumbers names_;
  /// For a futex that only its wakers explain: the last such stack.
  HashMap<CallId, StackId> telling_wakers_;
  HashMap<Tid, Lock*> trying_;  // the GIL that each thread has waited for
  std::vector<Share> shares_;
  Unread unread_;
  Unread unexplained_;
};

}  // namespace tsuite::lock
