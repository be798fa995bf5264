// Measures what a live trace costs in the tracer's own process.
#pragma once

#include <optional>
#include <span>

#include "common/event/summary.hpp"

namespace tsuite {

/// Of all of this process's threads.
Nanos own_cpu_time();

class CostMeter {
 public:
  /// Call these as the window opens and closes, with its edges.
  void start(Nanos begin);
  void stop(Nanos end);
  /// Every event of the stream, in order.
  void count(std::span<const Event> events);

  /// While the window is open, this is the cost up to `now`.
  TraceCost cost(Nanos now) const;

 private:
  Span window_ = {Nanos::max(), Nanos::max()};
  Nanos cpu_at_start_;
  std::optional<Nanos> cpu_at_stop_;
  std::uint64_t events_ = 0;
  std::uint64_t stacks_ = 0;
};

}  // namespace tsuite
