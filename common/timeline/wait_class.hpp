// What makes two waits alike, so that the stack of one may stand for the other.
#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "common/base/hash_map.hpp"
#include "common/timeline/intervals.hpp"

namespace tsuite {

/// How a wait was captured.
struct TakenWait {
  bool rationed = false;
  bool at_switch = false;  // its stack, if it has one, and not by a later reading
  Nanos blocked;           // both are unclipped
  Nanos whole;
};

struct StackSample {
  StackId stack = StackId::none;
  CallId call = CallId::none;

  void lend_to(Wait& wait) const {
    wait.stack = stack;
    wait.call = call;
    wait.estimated = true;
  }
};

/// The latest stack of each waker, for each stack that it has woken.
class WakerSamples {
 public:
  /// Learns from a waker that has a stack, and fills in one that has none.
  void complete(Wait& wait, std::uint64_t who) {
    Waker& waker = wait.waker;
    const std::uint64_t key = hash_of(who, wait.stack);
    if (waker.stack != StackId::none) {
      bounded_entry(samples_, key, most) = {waker.stack, waker.call};
    } else if (const auto found = samples_.find(key); found != samples_.end()) {
      waker.stack = found->second.stack;
      waker.call = found->second.call;
      waker.estimated = true;
    }
  }
  void clear() {
    if (!samples_.empty()) samples_.clear();
  }

 private:
  static constexpr std::size_t most = 65'536;
  HashMap<std::uint64_t, StackSample> samples_;
};

struct WaitClass {
  static constexpr std::size_t kinds = 7;
  /// The lengths that may stand in, nearest first.
  static constexpr std::array near_steps = {0, -1, 1, -2, 2};

  WaitClass(const Wait& wait, const TakenWait& taken)
      : kind(kind_of(wait)),
        length(static_cast<int>(std::bit_width(
            static_cast<std::uint64_t>((wait.preempted() ? taken.whole : taken.blocked).count())))) {}

  std::size_t kind;
  int length;  // in powers of two

 private:
  /// A wait for a lock and a wait for a client may be as long as each other, but have different wakers.
  static std::size_t kind_of(const Wait& wait) {
    if (wait.preempted()) return 0;
    const std::size_t first = wait.state == TaskState::sleeping ? 1 : 4;
    const Thread* waker = wait.waker.thread;
    if (waker == nullptr) return first;
    return first + (waker->pid == wait.thread->pid || waker->comm == wait.thread->comm ? 1 : 2);
  }
};

}  // namespace tsuite
