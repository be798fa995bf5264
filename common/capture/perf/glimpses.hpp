// When a frugal capture takes the scheduler's stacks.
#pragma once

#include <cstdint>

#include "common/base/units.hpp"

namespace tsuite {

/// A perf event on a tracepoint slows each hit even if it is disabled or its filter passes nothing, and that
/// is more than the trace itself costs. So while any CPU is busy, the events are open an eighth of the time.
class Glimpses {
 public:
  enum class Phase : std::uint8_t { steady, open, closed };

  /// Bytes of trace a second from one CPU: some 20,000 switches and wakeups. It is calm again at half of it.
  static constexpr double busy_rate = 1 << 20;
  static constexpr Nanos shortest = 250_ms;
  static constexpr std::int64_t closed_for_each_open = 7;

  /// The most that any CPU has traced since the last call.
  void count(Nanos now, std::uint64_t bytes);
  /// Moves on to the phase for this time, and returns it.
  Phase review(Nanos now);
  /// How long the events took to open. With many CPUs, glimpses become longer and fewer.
  void opened_in(Nanos time) { opening_ = time; }

  Phase phase() const { return phase_; }
  /// When the phase ends at the latest.
  Nanos due() const { return phase_ == Phase::steady ? Nanos::max() : due_; }

 private:
  Nanos length() const;

  Phase phase_ = Phase::steady;
  Nanos due_;
  Nanos opening_;
  bool busy_ = false;
  Nanos counted_since_;
  std::uint64_t bytes_ = 0;
};

}  // namespace tsuite
