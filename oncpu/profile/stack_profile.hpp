// The samples as a flame graph, folded stacks or pprof.
#pragma once

#include "common/render/profile/profile.hpp"
#include "oncpu/profile/samples.hpp"

namespace tsuite::oncpu {

/// Each stack under its thread's name, weighted by time, or by samples where the time is not known.
Profile stack_profile(const Samples& samples, const ReportStyle& style);

}  // namespace tsuite::oncpu
