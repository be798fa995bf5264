// How many of a storm's stalls are kept.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/base/pacer.hpp"

namespace tsuite::monitor {

class StallLimit {
 public:
  static constexpr Nanos hour = 3600_s;
  static constexpr std::int64_t most_in_a_burst = 5;

  explicit StallLimit(std::int64_t most_an_hour)
      : cost_(hour / most_an_hour), pacer_(1, cost_ * (std::min(most_an_hour, most_in_a_burst) - 1)) {}

  /// A storm of small stalls must not cost the record of a great one, so one that is twice as long as any
  /// kept in the last hour always passes.
  bool admit(Nanos now, Nanos length) {
    if (now - longest_at_ > hour) longest_ = 0_ns;
    const bool affordable = pacer_.affords(now);
    if (!affordable && length < longest_ * 2) return false;
    if (affordable) pacer_.charge({now, now + cost_});
    if (length >= longest_) {
      longest_ = length;
      longest_at_ = now;
    }
    return true;
  }

 private:
  Nanos cost_;
  Pacer pacer_;
  Nanos longest_;
  Nanos longest_at_;
};

}  // namespace tsuite::monitor
