// What a thread that sleeps on a futex is waiting for.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "lock/kind.hpp"
#include "lock/user/runtimes.hpp"

namespace tsuite::lock {

struct FutexWait {
  /// is_idle(kind) tells idleness from contention. Kind::futex is neither for certain.
  Kind kind = Kind::futex;
  Access access = Access::plain;
  Identity identity = Identity::address;
  /// The innermost frame of the application, outside the C library and the locking code; may be `none`.
  FrameId site = FrameId::none;
  /// "ledger_mutex", "cache+0x40" or "CPython GIL"; for a futex without a symbol "[heap] in post_entry".
  std::string name;
  /// The name is the lock's own, and not made from the call site.
  bool named = false;
  /// How far into the lock the futex lies. The readers and writers of one rwlock sleep on different words.
  std::uint32_t offset = 0;
  /// "CPython", "HotSpot", "PostgreSQL", "Rust"; empty for the C library's own primitives.
  std::string_view runtime;

  /// Python builds Event, Condition, Queue and join on its lock, and this wait may be one of those.
  bool maybe_signal = false;

  /// The GIL is made of several futexes.
  enum class Step : std::uint8_t {
    acquire,    // waiting for the holder to let go
    hand_over,  // the waiter has just let go, and waits for the next thread to take it
    internal,   // waiting for the mutex that guards its state
  };
  Step step = Step::acquire;
};

/// Answers are cached, and stay valid for the classifier's life.
class FutexClassifier {
 public:
  explicit FutexClassifier(const Catalog& catalog) : catalog_(catalog) {}

  /// For a Wait's stack and call, of which either may be `none`. Null if it is not a wait on a futex.
  /// The waker's stack settles some waits that the waiter's own leaves open.
  const FutexWait* classify(StackId stack, CallId call, StackId waker = StackId::none);
  /// The application's frame in the stack of a waker: where it let the lock go.
  FrameId release_site(StackId stack);

 private:
  struct Reading;
  struct Question {
    StackId stack;
    CallId call;
    std::optional<Kind> woken_as;

    bool operator==(const Question&) const = default;
    std::size_t hash() const { return hash_of(stack, call, woken_as.value_or(Kind::futex)); }
  };

  FrameRole role(FrameId frame);
  Reading read(StackId stack);
  std::optional<Kind> woken_as(StackId waker);
  const FutexWait* answer(const Question& question);

  const Catalog& catalog_;
  HashMap<Question, const FutexWait*> answered_;
  HashMap<FrameId, FrameRole> roles_;
  HashMap<StackId, std::optional<Kind>> wakers_;
  std::deque<FutexWait> answers_;
};

}  // namespace tsuite::lock
