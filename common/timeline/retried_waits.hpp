// Joins the sleeps of a thread that wakes on a timer only to look at its lock again.
#pragma once

#include <optional>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/intervals.hpp"

namespace tsuite {

class Folding;

/// A joined wait is its last sleep, made longer at its beginning by the others.
class RetriedWaits {
 public:
  struct Result {
    std::optional<Wait> earlier;  // one that timed out, and was not retried after all
    std::optional<Wait> joined;   // nothing while it may go on
    Nanos since;                  // when its first sleep began
  };

  /// Whether add() can do anything but hand back a wait that is for no such lock.
  bool holds_any() const { return !held_.empty(); }
  /// `lock` tells such locks apart, and is 0 for any other wait. At `resumed` the thread had a CPU again.
  Result add(const Wait& wait, std::uint64_t lock, bool timed_out, Nanos resumed);
  /// Gives up those that may still go on, in the order of their threads.
  std::vector<Wait> take_all();
  void fold(const Folding& folding);

 private:
  struct Held {
    Wait wait;
    std::uint64_t lock = 0;
    Nanos since;
    Nanos running_since;
  };

  HashMap<const Thread*, Held> held_;
  std::vector<Wait> of_the_dead_;
};

}  // namespace tsuite
