// The latest releases of one lock, from which a wait is shared out among those who held it.
#pragma once

#include <vector>

#include "lock/contention.hpp"

namespace tsuite::lock {

/// Adds `time` to the holder's share.
void charge(std::vector<Share>& shares, const Holder& holder, Nanos time);

/// In a queue of waiters, the one who wakes the last is only the one before it, and seldom to blame. So each
/// stretch of a wait goes to the thread whose release ended that stretch.
class ReleaseLog {
 public:
  struct Release {
    Nanos time;
    Holder holder;
  };

  /// Releases may arrive a little out of order.
  void add(Nanos time, const Holder& holder);
  /// The last release inside `span`, its end included, that is not the waiter's own.
  Release* last_in(Span span, const Thread* waiter);
  /// The first such release at or after `time`.
  const Release* first_from(Nanos time, const Thread* waiter) const;

  /// Shares out `wait`, leaving what follows the last release, or precedes the log's memory, to `last`.
  /// If nested waits leave less than its length, the shares are scaled to `total`.
  void share_out(Span wait, Nanos total, const Thread* waiter, const Holder& last,
                 std::vector<Share>& shares) const;
  void fold(const Folding& folding);

 private:
  std::vector<Release> releases_;
  Nanos forgotten_until_;
};

}  // namespace tsuite::lock
