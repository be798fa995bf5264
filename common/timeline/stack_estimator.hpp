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
/// ones' stack. In a trace with pooled stacks, a thread that is seldom sampled goes by the others of its
/// cgroup whose names differ at most in a number at the end.
class StackEstimator {
 public:
  /// From this length a wait has its own stack or none; or from the second, where a pool can lend one.
  static constexpr Nanos too_long = 100_ms;
  static constexpr Nanos too_long_for_pools = 8_s;

  /// How a wait was captured.
  struct Taken {
    bool rationed = false;
    bool at_switch = false;  // its stack, if it has one, and not by a later reading
    Nanos blocked;           // both are unclipped
    Nanos whole;
  };

  StackEstimator(const Catalog& catalog, bool pooled) : catalog_(catalog), pooled_(pooled) {}

  /// Learns from a wait that has a stack, and fills in a rationed one that has none.
  void complete(Wait& wait, const Taken& taken);
  /// The same for its waker, by who that is and where the wakee waited.
  void complete_waker(Wait& wait, bool rationed, Nanos whole);
  void forget(const Thread& thread);

 private:
  struct Sample {
    StackId stack = StackId::none;
    CallId call = CallId::none;
  };
  /// Lengths are classed by powers of two, up to the longest.
  static constexpr std::size_t classes = 34;
  static constexpr std::size_t kinds = 7;
  using ByLength = std::array<Sample, classes>;
  using ByKind = std::array<ByLength, kinds>;
  struct Samples {
    std::uint32_t seen = 0;
    Nanos latest;
    std::unique_ptr<ByKind> by_kind;
  };

  void learn(Wait& wait, bool rationed, int own);
  std::uint64_t pool_of(const Thread& thread) const;
  bool lend_from_pool(int own, Wait& wait) const;
  static bool lend(const ByLength& by_length, int own, Wait& wait);
  static const Sample* nearest(const ByLength& by_length, int own);
  void choose_among_alike(Wait& wait, int own);

  const Catalog& catalog_;
  bool pooled_;
  PerThread<Samples> threads_;
  std::unordered_map<std::uint64_t, ByLength> pools_;
  HashMap<std::uint64_t, Sample> wakers_;
  HashMap<StackId, bool> borrowed_;  // true for those with a runtime's frames
  std::unordered_map<std::uint64_t, ByLength> alike_;
};

}  // namespace tsuite
