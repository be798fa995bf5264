// A private tracefs instance that cannot outlive its owner.
#pragma once

#include "common/linux/kernel.hpp"

namespace tsuite {

/// Removes stale instances first. See Kernel::create_instance().
std::unique_ptr<TraceInstance> create_trace_instance(std::uint64_t bytes_per_cpu);

}  // namespace tsuite
