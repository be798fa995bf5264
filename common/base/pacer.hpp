// Keeps a recurring chore to a share of the time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/base/units.hpp"

namespace tsuite {

class Pacer {
 public:
  /// The chore gets one part in `parts`, and may run up a debt of `credit` before it has to rest.
  constexpr explicit Pacer(std::int64_t parts, Nanos credit = 0_ns) : parts_(parts), credit_(credit) {}

  constexpr bool affords(Nanos now) const { return paid_until_ <= now + credit_; }
  constexpr void charge(Span work) {
    paid_until_ = std::max(paid_until_, work.begin) + work.length() * parts_;
  }

 private:
  std::int64_t parts_;
  Nanos credit_;
  Nanos paid_until_;
};

}  // namespace tsuite
