// Stacks for the waits that were over before any reading caught them.
#pragma once

#include <array>

#include "common/base/hash_map.hpp"
#include "common/base/units.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

/// A wait is caught in proportion to its length, so the caught are a fair sample only of waits as long as
/// they are. Each stands for later ones of its length under the same native stack, until the next is caught.
class LikeWaits {
 public:
  struct Wait {
    LocalTid pid = LocalTid::none;
    LocalTid tid = LocalTid::none;
    StackId native = StackId::none;
    CallId call = CallId::none;
    Nanos length;
  };

  void learn(const Wait& wait, StackId stack);
  /// `none` if no like wait has been caught.
  StackId estimate(const Wait& wait) const;

 private:
  /// Four to each doubling, from a microsecond to a quarter of a second.
  static constexpr int classes = 72;
  struct Seen {
    std::array<StackId, classes> by_length{};
    StackId only = StackId::none;  // unless there have been several
    bool several = false;
  };

  static int class_of(Nanos length);
  /// The same thread and object first.
  static std::array<std::uint64_t, 4> keys_of(const Wait& wait);

  HashMap<std::uint64_t, Seen> seen_;
};

}  // namespace tsuite
