// What a thread's time on the CPU went to: its hottest functions, and what was not its own work at all.
#pragma once

#include <optional>
#include <vector>

#include "common/timeline/timeline.hpp"
#include "why/analysis/hot_functions.hpp"
#include "why/analysis/limits.hpp"

namespace tsuite::why {

class RunningTime {
 public:
  explicit RunningTime(const Timeline& timeline) : timeline_(timeline), samples_(timeline.catalog()) {}

  void on_run(const Run& run);
  void on_event(const Event& event, const Thread* thread);
  void fold(const Folding& folding);
  /// Every function with samples, hottest first.
  std::vector<HotFunction> hottest(const Thread& thread) const;
  /// Interrupts, softirqs, a hypervisor, or reclaim under a limit.
  std::vector<Obstacle> taken_from(const Thread& thread, const Limits& limits) const;

 private:
  struct Totals {
    Nanos running;
    Nanos measured;       // of that, between two readings of its CPU
    Nanos interrupts;     // at least
    Nanos stolen;         // at least
    Nanos most_softirqs;  // its own included
  };
  /// What a CPU lost between two readings.
  struct Period {
    Span span;
    CpuTimes lost;
  };
  struct CpuState {
    std::optional<CpuTimes> reading;
    Nanos read_at;
    std::vector<Period> periods;        // those that the CPU's present run began in or before
    HashMap<const Thread*, Nanos> ran;  // in the first of those, or else since the reading
  };

  void add_reading(Cpu cpu, Nanos time, const CpuTimes& reading);
  void share_out(const Period& period, CpuState& cpu);
  std::optional<Obstacle> softirqs(const Thread& thread, const Totals& totals) const;
  std::optional<Obstacle> reclaim(const Thread& thread, const Totals& totals, const Limits& limits) const;

  const Timeline& timeline_;
  mutable SampleReader samples_;
  PerThread<Totals> totals_;
  HashMap<const Thread*, SampleCounts> counts_;
  std::vector<CpuState> cpus_;
};

}  // namespace tsuite::why
