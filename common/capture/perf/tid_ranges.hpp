// Sets of thread ids, as ranges in order with gaps between them.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "common/event/ids.hpp"

namespace tsuite {

struct TidRange {
  std::int32_t first = 0;
  std::int32_t last = std::numeric_limits<std::int32_t>::max();

  bool operator==(const TidRange&) const = default;
};

using TidRanges = std::vector<TidRange>;

TidRanges ranges_of(std::span<const Tid> sorted);
/// The ids from `least` on that are not in `ranges`.
TidRanges ranges_without(std::span<const TidRange> ranges, std::int32_t least = 0);
TidRanges in_either(std::span<const TidRange> one, std::span<const TidRange> other);
TidRanges in_both(std::span<const TidRange> one, std::span<const TidRange> other);
/// Closes the narrowest gaps until at most `most` ranges are left.
TidRanges bridged(std::span<const TidRange> ranges, std::size_t most);
bool in_ranges(std::span<const TidRange> ranges, Tid thread);

}  // namespace tsuite
