// How often the sampler can afford to remake its events, as it must whenever a filter changes.
#pragma once

#include <algorithm>

#include "common/base/units.hpp"

namespace tsuite {

/// Remaking gets a hundredth of the time, and may run ahead by a credit.
class ReopeningPace {
 public:
  bool affords(Nanos now) const { return debt(now) < credit_; }
  /// A hot thread's whole stacks cost more than this, until its events are replaced.
  bool affords_for_heat(Nanos now) const { return debt(now) < credit_ * 2; }
  /// Each birth in the target would bring a turn.
  bool affords_births(Nanos now) const { return debt(now) < credit_ * 3 / 4; }

  void charge(Span work) {
    const Nanos cost = work.length() * cost_factor;
    usual_cost_ = usual_cost_ == 0_ns ? cost : (usual_cost_ * 7 + cost) / 8;
    credit_ = std::max(least_credit, usual_cost_ * least_turns);
    paid_until_ = std::min(std::max(paid_until_, work.begin) + cost, work.begin + credit_ * 2 + 1_s);
  }
  /// The first event of each tracepoint costs far more than any later one.
  void forgive() { usual_cost_ = paid_until_ = 0_ns; }

 private:
  static constexpr std::int64_t cost_factor = 100;
  /// The credit is this much, or where turns are slow, as with many CPUs, this many of them.
  static constexpr Nanos least_credit = 4_s;
  static constexpr std::int64_t least_turns = 16;

  Nanos debt(Nanos now) const { return paid_until_ - now; }

  Nanos usual_cost_;
  Nanos credit_ = least_credit;
  Nanos paid_until_;
};

}  // namespace tsuite
