// How much of an off-CPU profile can be taken at its word.
#pragma once

#include <vector>

#include "common/event/summary.hpp"
#include "offcpu/stack_rows.hpp"
#include "offcpu/stack_times.hpp"

namespace tsuite::offcpu {

/// Time off the CPU, by the kind of stack that it has.
struct StackQuality {
  Nanos off_cpu;
  Nanos estimated;
  Nanos no_stack;
  Nanos truncated;
  Nanos inferred;
};

StackQuality measure_quality(const Catalog& catalog, const StackTimes& times);

/// Only what could change a reader's conclusions: a clean run has none.
std::vector<Warning> stack_warnings(const Timeline& timeline, const StackSettings& settings,
                                    const FrameSettings& frames, const StackTimes& times,
                                    const StackRows& rows);

}  // namespace tsuite::offcpu
