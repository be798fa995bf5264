// What --baseline compares of `offcpu`.
#pragma once

#include "common/render/comparison/comparison.hpp"
#include "offcpu/stack_report.hpp"

namespace tsuite::offcpu {

/// The time by the threads' name, the reason and the call site. The flame graph has whole stacks.
Tally tally(const Timeline& timeline, const StackTimes& times, StackReportSettings settings);

}  // namespace tsuite::offcpu
