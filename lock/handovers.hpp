// Follows a lock that has no address from one waiter to the next.
#pragma once

#include <vector>

#include "common/frames/wait_classifier.hpp"
#include "lock/release_log.hpp"

namespace tsuite::lock {

/// A waker that had itself waited for a lock of the same class, in the function in which it now lets one go,
/// is passing that one on. So the releases that came before its turn came before this waiter's too.
class Handovers {
 public:
  explicit Handovers(const Catalog& catalog) : catalog_(catalog) {}

  /// For a wait that `holder` ended: the lock's last releases. Valid until the next call.
  const ReleaseLog& add(const Wait& wait, const LockWait& lock, const Holder& holder);
  void clear() { turns_.clear(); }

 private:
  struct Turn {
    std::size_t lock_class = 0;
    NameId function = NameId::none;
    std::vector<ReleaseLog::Release> releases;
  };

  const Catalog& catalog_;
  HashMap<const Thread*, Turn> turns_;  // each thread's last
  ReleaseLog log_;
};

}  // namespace tsuite::lock
