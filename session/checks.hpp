// Refuses a report that would be empty or all zeros for a reason that the user should hear.
#pragma once

#include "common/event/source.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite {

/// Throws an Error that names what the trace lacks, and how to record it.
void check_features(const TraceInfo& info, Features needs);
/// Throws if the window, the CPUs or the target lie outside the trace.
void check_scope(const Timeline& timeline, bool target_found = false);

}  // namespace tsuite
