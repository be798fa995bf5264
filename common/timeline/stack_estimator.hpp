// Stacks for the waits of threads whose stacks are rationed.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "common/timeline/wait_class.hpp"

namespace tsuite {

/// A sampled wait stands for the thread's later waits of the same state, kind of waker and like length, until
/// the next sample. No time is scaled, so totals stay exact; and a thread's slow waits never take its quick
/// ones' stack.
class StackEstimator {
 public:
  /// From this length a wait has its own stack or none.
  static constexpr Nanos too_long = 100_ms;

  explicit StackEstimator(const Catalog& catalog) : catalog_(catalog) {}

  /// Learns from a wait that has a stack, and fills in a rationed one that has none.
  void complete(Wait& wait, const TakenWait& taken);
  /// The same for its waker, by who that is and where the wakee waited.
  void complete_waker(Wait& wait, Nanos whole);
  void forget(const Thread& thread);

 private:
  using ByLength = std::array<StackSample, std::bit_width(static_cast<std::uint64_t>(too_long.count())) + 1>;
  using ByKind = std::array<ByLength, WaitClass::kinds>;
  struct Samples {
    std::uint32_t seen = 0;
    std::unique_ptr<ByKind> by_kind;
  };

  void learn(Wait& wait, bool rationed, WaitClass like);
  static const StackSample* nearest(const ByLength& by_length, WaitClass like);
  void choose_among_alike(Wait& wait, WaitClass like);

  const Catalog& catalog_;
  PerThread<Samples> threads_;
  WakerSamples wakers_;
  HashMap<StackId, bool> borrowed_;  // true for those with a runtime's frames
  std::unordered_map<std::uint64_t, ByLength> alike_;
};

}  // namespace tsuite
