// What `cpu top` shows of one interval.
#pragma once

#include <string>
#include <vector>

#include "oncpu/profile/profile_report.hpp"

namespace tsuite::oncpu {

/// The flat profile of the interval. In a table, `callers` adds the commonest callers under each function.
Report interval_report(const Samples& samples, Span interval, const ProfileView& view, bool callers);

/// What tells a row from the others, from one interval to the next.
std::string row_name(const HotSpot& row);
/// The page behind a row: its callers, and its samples by line and instruction.
Report function_page(const Samples& samples, const HotSpot& row, SourceLines& sources);

}  // namespace tsuite::oncpu
