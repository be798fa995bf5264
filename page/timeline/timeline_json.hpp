// The data of the page's timeline.
#pragma once

#include "page/page.hpp"
#include "page/timeline/activity.hpp"
#include "sched/latency/outliers.hpp"

namespace tsuite::page {

/// So many have detail around them.
inline constexpr std::size_t most_stalls = 10;

/// Its size is bounded whatever the trace's. It has every switch near the stalls.
Json timeline_json(const ActivityLog& activity, const Timeline& timeline, const std::vector<Span>& stalls);
/// The timeline, with the longest delays for its stalls.
void add_delays(Page& page, const ActivityLog& activity, const Timeline& timeline,
                const std::vector<sched::Outlier>& delays);

}  // namespace tsuite::page
