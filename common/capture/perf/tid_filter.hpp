// Tracepoint filters that pass the events of certain threads.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "common/event/ids.hpp"

namespace tsuite {

struct TidRange {
  std::int32_t first = 0;
  std::int32_t last = std::numeric_limits<std::int32_t>::max();

  bool operator==(const TidRange&) const = default;
};

/// In order, with gaps between them.
std::vector<TidRange> ranges_of(std::span<const Tid> sorted);
/// The ids from `least` on that are not in `sorted`.
std::vector<TidRange> ranges_without(std::span<const Tid> sorted, std::int32_t least);

/// A filter has room for this many ranges.
inline constexpr std::size_t ranges_in_a_filter = 48;
/// Each thread of the ranges passes exactly one. The kernel runs a filter at every event, so it is a search
/// tree. An empty one passes everything.
std::vector<std::string> tid_filters(std::span<const TidRange> ranges);
/// At most one, for sched_waking. It leaves out the wakees for which it has no room.
std::vector<std::string> wakeup_filters(std::span<const TidRange> wakers, std::span<const TidRange> wakees);

}  // namespace tsuite
