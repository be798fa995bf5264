// Tracepoint filters that pass the events of certain threads.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/capture/perf/tid_ranges.hpp"

namespace tsuite {

/// A filter has room for this many ranges.
inline constexpr std::size_t ranges_in_a_filter = 48;
/// Each thread of the ranges passes exactly one. The kernel runs a filter at every event, so it is a search
/// tree. An empty one passes everything.
std::vector<std::string> tid_filters(std::span<const TidRange> ranges);
/// At most one, for sched_waking. It leaves out the wakees for which it has no room.
std::vector<std::string> wakeup_filters(std::span<const TidRange> wakers, std::span<const TidRange> wakees);

}  // namespace tsuite
