// Counts each thread's delays by length.
#pragma once

#include <array>
#include <cstdint>

#include "common/timeline/timeline.hpp"

namespace tsuite::monitor {

struct DelayBuckets {
  /// Inclusive. One more bucket holds the rest.
  static constexpr std::array bounds = {10_us, 100_us, 500_us, 1_ms,   2500_us, 5_ms,
                                        10_ms, 25_ms,  50_ms,  100_ms, 250_ms,  1_s};

  std::array<std::uint64_t, bounds.size() + 1> counts{};
  Nanos sum;

  void add(Nanos delay);
  DelayBuckets& operator+=(const DelayBuckets& other);
};

/// A delay that spans periods is counted once, and whole, in the period in which it ends.
class DelayCounts final : public Observer {
 public:
  explicit DelayCounts(const Timeline& timeline) : timeline_(timeline) {}

  /// The thread's delays since the last call.
  DelayBuckets take(const Thread& thread);

  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override { close(threads_[*gap.thread]); }
  void on_retire(const Thread& thread) override { threads_[thread] = {}; }
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

 private:
  struct Counts {
    DelayBuckets ended;
    Nanos open;  // of the delay that the thread is still in
  };

  static void close(Counts& counts);

  const Timeline& timeline_;
  PerThread<Counts> threads_;
};

}  // namespace tsuite::monitor
