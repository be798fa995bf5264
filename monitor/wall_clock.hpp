// The time of day, as nanoseconds since 1970.
#pragma once

#include <string>

#include "common/timeline/timeline.hpp"

namespace tsuite::monitor {

/// When a moment of the trace was.
Nanos wall_time_of(const Timeline& timeline, Nanos moment);
/// "2031-04-05T06:07:08.009Z".
std::string utc_text(Nanos time);
/// "20310405T060708.009Z".
std::string compact_utc(Nanos time);

}  // namespace tsuite::monitor
