// What `tsuite offcpu` shows on a terminal: a line for each pool of threads, reason and call site.
#pragma once

#include "offcpu/stack_report.hpp"

namespace tsuite::offcpu {

Report summarise_stacks(const Timeline& timeline, const StackTimes& times,
                        const StackReportSettings& settings);

}  // namespace tsuite::offcpu
