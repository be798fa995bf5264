// What a thread's time on the CPU went to: its hottest functions, and what was not its own work at all.
#pragma once

#include <vector>

#include "common/timeline/timeline.hpp"
#include "why/analysis/obstacle.hpp"

namespace tsuite::why {

struct HotFunction {
  std::string name;
  StackId stack = StackId::none;  // the commonest that leads to it
  std::uint64_t samples = 0;
};

class RunningTime {
 public:
  explicit RunningTime(const Timeline& /*timeline*/) {}

  void on_run(const Run& /*run*/) {}
  void on_event(const Event& /*event*/, const Thread* /*thread*/) {}
  /// Every function with samples, hottest first.
  std::vector<HotFunction> hottest(const Thread& /*thread*/) const { return {}; }
  /// Interrupts, softirqs, a hypervisor, or reclaim under a limit.
  std::vector<Obstacle> taken_from(const Thread& /*thread*/) const { return {}; }
};

}  // namespace tsuite::why
