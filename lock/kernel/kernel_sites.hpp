// What a kernel stack says of the lock that it takes or releases.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "lock/kind.hpp"

namespace tsuite::lock {

struct KernelSite {
  /// Set if the innermost frames are those that take a kernel lock. So for the stack of a Wait it tells
  /// whether the thread slept for a kernel lock, and of what kind. Needs no lock events.
  std::optional<Kind> kind;
  /// The first frame outside the locking code and the scheduler; may be `none`.
  FrameId caller = FrameId::none;
  /// The lock that such a caller takes: "mmap_lock", "inode lock". Empty if that is not known.
  std::string name;
};

/// Answers are cached, and stay valid for the object's life.
class KernelSites {
 public:
  explicit KernelSites(const Catalog& catalog) : catalog_(catalog) {}

  /// For the stack of a LockBegin, a LockRelease, a sleeping thread or its waker.
  const KernelSite& of(StackId stack);

 private:
  const Catalog& catalog_;
  HashMap<StackId, const KernelSite*> by_stack_;
  std::deque<KernelSite> answers_;
};

}  // namespace tsuite::lock
