// What a thread that sleeps on a futex is waiting for.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "lock/kind.hpp"

namespace tsuite::lock {

struct FutexWait {
  /// is_idle(kind) tells idleness from contention. Kind::futex is neither for certain.
  Kind kind = Kind::futex;
  Access access = Access::plain;
  /// The innermost frame of the application, outside the C library and the locking code; may be `none`.
  FrameId site = FrameId::none;
  /// "ledger_mutex", "cache+0x40" or "CPython GIL"; for a futex without a symbol "[heap] in post_entry".
  std::string name;
  /// The name is the lock's own, and not made from the call site.
  bool named = false;
  /// The futex stands for the waiter and not for the lock (or is not known), so only `site` tells locks
  /// apart.
  bool by_site = false;
  /// "CPython", "HotSpot", "PostgreSQL", "Rust"; empty for the C library's own primitives.
  std::string_view runtime;
};

/// Answers are cached, and stay valid for the classifier's life.
class FutexClassifier {
 public:
  explicit FutexClassifier(const Catalog& catalog) : catalog_(catalog) {}

  /// For a Wait's stack and call, of which either may be `none`. Null if it is not a wait on a futex.
  const FutexWait* classify(StackId stack, CallId call);
  /// The application's frame in the stack of a waker: where it let the lock go.
  FrameId release_site(StackId stack);

 private:
  const Catalog& catalog_;
  HashMap<std::uint64_t, const FutexWait*> by_stack_and_call_;
  HashMap<StackId, FrameId> release_sites_;
  std::deque<FutexWait> answers_;
};

}  // namespace tsuite::lock
