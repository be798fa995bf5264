// Stacks for the waits of threads whose stacks are rationed.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "common/timeline/intervals.hpp"

namespace tsuite {

/// A sampled wait stands for the thread's later waits of the same state, kind of waker and like length, until
/// the next sample. No time is scaled, so totals stay exact; and a thread's slow waits never take its quick
/// ones' stack.
class StackEstimator {
 public:
  /// From this length a wait has its own stack or none.
  static constexpr Nanos too_long = 100_ms;

  explicit StackEstimator(const Catalog& catalog) : catalog_(catalog) {}

  /// Learns from a wait that has a stack, and fills in a rationed one that has none. The lengths are
  /// unclipped.
  void complete(Wait& wait, bool rationed, Nanos blocked, Nanos whole);
  /// The same for its waker, by who that is and where the wakee waited.
  void complete_waker(Wait& wait, bool rationed, Nanos whole);
  void forget(const Thread& thread);

 private:
  struct Sample {
    StackId stack = StackId::none;
    CallId call = CallId::none;
  };
  /// Lengths are classed by powers of two, up to `too_long`.
  static constexpr std::size_t classes = 28;
  static constexpr std::size_t kinds = 7;
  using ByLength = std::array<Sample, classes>;
  struct Samples {
    std::uint32_t seen = 0;
    std::unique_ptr<std::array<ByLength, kinds>> by_kind;
  };

  static const Sample* nearest(const ByLength& by_length, int own);
  void choose_among_alike(Wait& wait, int own);

  const Catalog& catalog_;
  PerThread<Samples> threads_;
  HashMap<std::uint64_t, Sample> wakers_;
  HashMap<StackId, bool> borrowed_;  // true for those with a runtime's frames
  std::unordered_map<std::uint64_t, ByLength> alike_;
};

}  // namespace tsuite
