// Measures the run-queue delay of a target without tracing it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/linux/perf_event.hpp"
#include "oncpu/stat/counts.hpp"
#include "oncpu/stat/delay_ledger.hpp"

namespace tsuite::oncpu {

/// The kernel sums each thread's delay, and /proc shows it while the thread lives. Root also hears the sum at
/// each exit. Anyone else reads /proc now and then, which is exact only if no thread came or went.
class DelayMeter {
 public:
  /// The measurement starts here.
  explicit DelayMeter(StatTarget target);

  /// The thread's delay counts only from this reading on. A command waits for a CPU once before its exec.
  void leave_out(LocalTid tid, Nanos delay) {
    if (ledger_) ledger_->leave_out(tid, delay);
  }
  /// Call it several times a second.
  void poll();
  /// Call it before a command is reaped. `switches` is the target's count of context switches, if known.
  QueueDelay finish(std::optional<std::uint64_t> switches);

 private:
  std::vector<LiveThread> read_threads(const std::vector<LocalTid>& processes) const;
  void read_family();
  void take_exits();
  void watch_births(const std::vector<LiveThread>& threads);
  bool any_births();

  StatTarget target_;
  std::optional<ExitListener> listener_;
  std::optional<DelayLedger> ledger_;
  /// Without a listener: a ring for each first thread, which tells whether it started another.
  std::vector<std::unique_ptr<PerfRing>> birth_rings_;
  Nanos next_reading_;
};

}  // namespace tsuite::oncpu
