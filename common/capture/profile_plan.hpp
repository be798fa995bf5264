// The part of a capture's plan that samples the CPUs or counts a probe's calls.
#pragma once

#include "common/capture/plan.hpp"

namespace tsuite {

/// Adds to a plan that has its scheduler's events already. Throws Error.
void plan_profiles(const CaptureRequest& request, const Target& target, Kernel& kernel,
                   const Kernel::Host& host, CapturePlan& plan);

}  // namespace tsuite
