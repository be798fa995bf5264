// Two profiles, function by function.
#pragma once

#include <optional>
#include <vector>

#include "oncpu/profile/hot_spots.hpp"

namespace tsuite::oncpu {

struct Change {
  HotSpot after;  // with no samples, if only the baseline has it
  Amount before;  // its Self in the baseline

  double share() const { return after.self.share - before.share; }
  std::optional<Nanos> time() const;
};

/// Largest change first: in time where both profiles tell it, and otherwise in share. Functions are matched
/// by name and module, and then by name alone, since a rebuilt program often has another file name.
std::vector<Change> compare(const Samples& before, const Samples& after, const Grouping& grouping);

}  // namespace tsuite::oncpu
