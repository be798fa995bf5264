// How many of a storm's stalls are kept.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/base/units.hpp"

namespace tsuite::monitor {

class StallLimit {
 public:
  static constexpr Nanos hour = 3600_s;
  static constexpr std::int64_t most_in_a_burst = 5;

  explicit StallLimit(std::int64_t most_an_hour)
      : cost_(hour / most_an_hour), credit_(cost_ * std::min(most_an_hour, most_in_a_burst)) {}

  /// A storm of small stalls must not cost the record of a great one, so one that is twice as long as any
  /// kept in the last hour always passes.
  bool admit(Nanos now, Nanos length) {
    if (now - longest_at_ > hour) longest_ = 0_ns;
    const Nanos paid_until = std::max(paid_until_, now) + cost_;
    const bool affordable = paid_until <= now + credit_;
    if (!affordable && length < longest_ * 2) return false;
    if (affordable) paid_until_ = paid_until;
    if (length >= longest_) {
      longest_ = length;
      longest_at_ = now;
    }
    return true;
  }

 private:
  Nanos cost_;
  Nanos credit_;
  Nanos paid_until_;
  Nanos longest_;
  Nanos longest_at_;
};

}  // namespace tsuite::monitor
