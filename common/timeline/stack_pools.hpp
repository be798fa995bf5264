// Stacks for the waits of a trace that takes few: what StackEstimator is to the others.
#pragma once

#include <array>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "common/timeline/wait_class.hpp"

namespace tsuite {

/// A wait takes the stack of a like one that its thread had lately, or else one of its pool had: the threads
/// of its cgroup whose names differ at most in a number at the end.
class StackPools {
 public:
  /// From this length a wait has its own stack or none; or from the second, if its end is not known.
  static constexpr Nanos too_long = 8_s;
  static constexpr Nanos too_long_if_open = 100_ms;

  explicit StackPools(const Catalog& catalog) : catalog_(catalog) {}

  /// Learns from a wait that has a stack, and fills in a rationed one that has none.
  void complete(Wait& wait, const TakenWait& taken);
  /// The same for its waker, by that one's pool and where the wakee waited.
  void complete_waker(Wait& wait, Nanos whole);

 private:
  /// A random few of the latest half second's samples, which are lent in turn. The last alone would not be
  /// fair where sampling stops at a set time: it is most often the one before a pause in the thread's work.
  class Handful {
   public:
    void add(StackSample sample, Nanos time);
    const StackSample& next() { return samples_[turn_++ % std::min<std::size_t>(seen_, samples_.size())]; }
    Nanos since() const { return since_; }

   private:
    std::array<StackSample, 8> samples_;
    Nanos since_;
    std::uint32_t seen_ = 0;
    std::uint32_t turn_ = 0;
  };

  using Handfuls = HashMap<std::uint64_t, Handful>;

  void learn(const Wait& wait, WaitClass like, bool for_pool);
  static bool lend(Wait& wait, WaitClass like, Handfuls& from, std::uint64_t owner, Nanos oldest);
  void match_by_futex(Wait& wait, const TakenWait& taken);
  std::uint64_t pool_of(const Thread& thread);

  const Catalog& catalog_;
  Handfuls of_threads_;
  Handfuls of_pools_;
  HashMap<CallId, StackId> of_futexes_;
  WakerSamples of_wakers_;
  HashMap<NameId, std::uint64_t> stems_;
};

}  // namespace tsuite
