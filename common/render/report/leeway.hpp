// How far off a row's time can be, where some waits have an estimated stack or none.
#pragma once

#include "common/base/text.hpp"
#include "common/base/units.hpp"

namespace tsuite {

struct Leeway {
  Nanos less;  // the row's own time with an estimated stack, which may belong elsewhere
  Nanos more;  // time elsewhere, with an estimated stack or none, which may belong to the row

  /// Whether a screen should show it, for a row of `time` among rows that add up to `whole`.
  bool matters(Nanos time, Nanos whole) const {
    const Nanos error = less > more ? less : more;
    return ratio(time, whole) >= 0.01 && ratio(error, whole) >= 0.01 && ratio(error, time) >= 0.05;
  }
  /// A line under the row.
  std::string text(Nanos time) const {
    return "  between " + format_duration(time - less) + " and " + format_duration(time + more) +
           ", as stacks are estimated or missing";
  }
};

}  // namespace tsuite
