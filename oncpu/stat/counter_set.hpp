// The perf_event counters of one run of `stat`.
#pragma once

#include <vector>

#include "common/base/file.hpp"
#include "oncpu/stat/counts.hpp"
#include "oncpu/stat/target.hpp"

namespace tsuite::oncpu {

/// What is counted unless -e says otherwise.
std::vector<Counter> default_counters(const StatTarget& target);

class CounterSet {
 public:
  /// A counter that the machine lacks is reported as such. Throws Error if nothing may be counted.
  CounterSet(const std::vector<Counter>& counters, const StatTarget& target);

  /// A command's counters start by themselves, at its exec.
  void start();
  std::vector<Count> stop();
  /// Threads were born as fast as their counters could be opened, so some may have been missed.
  bool raced() const { return raced_; }

 private:
  /// A thread on every CPU, or every thread on a CPU.
  struct Site {
    LocalTid tid = LocalTid::none;
    Cpu cpu = no_cpu;
    bool inherit = false;

    auto operator<=>(const Site&) const = default;
  };
  struct Opened {
    Count count;
    std::vector<Fd> descriptors;
  };

  static std::vector<Site> sites_of(const StatTarget& target);
  Opened open(const Counter& counter, const std::vector<Site>& sites) const;
  void control(unsigned long request);

  bool is_command_;
  std::vector<Opened> opened_;
  bool raced_ = false;
};

}  // namespace tsuite::oncpu
