// --budget: how far the rations of stacks must shrink for the tracer to stay within its CPU time.
#pragma once

#include <algorithm>

#include "common/base/units.hpp"

namespace tsuite {

class CpuBudget {
 public:
  static constexpr double least_share = 1.0 / 64;
  static constexpr Nanos interval = 200_ms;

  /// `cpus` is the tracer's allowance, where 1 is a whole CPU.
  explicit CpuBudget(double cpus) : cpus_(cpus) {}

  bool due(Nanos now) const { return now - reviewed_ >= interval; }
  /// `used` is all of the tracer's CPU time so far.
  void review(Nanos now, Nanos used) {
    const double load = reviewed_ == 0_ns ? 1 : ratio(used - used_, now - reviewed_) / cpus_;
    overruns_ = load > 1 && share_ == least_share ? overruns_ + 1 : 0;
    share_ = std::clamp(share_ * std::clamp(0.9 / std::max(load, 0.1), 0.25, 1.5), least_share, 1.0);
    reviewed_ = now;
    used_ = used;
  }

  /// Of the usual rations.
  double share() const { return share_; }
  /// It has just been over for a second, with nothing more to give up.
  bool exhausted() const { return overruns_ == 5; }

 private:
  double cpus_;
  double share_ = 1;
  int overruns_ = 0;
  Nanos reviewed_;
  Nanos used_;
};

}  // namespace tsuite
