// The right to trace: reaching tracefs, and naming what stands in the way.
#pragma once

#include <optional>
#include <string>

#include "common/linux/kernel.hpp"

namespace tsuite {

/// Where tracefs is. If it is not mounted, it is mounted for this process alone, so that nothing is left
/// behind. libtracefs is pointed at it. Throws an Error that names the obstacle.
const std::string& tracefs_directory();
/// What keeps this process from creating a tracefs instance; nothing if it may.
std::optional<Error> tracefs_obstacle();
/// Why perf_event_open failed with this errno. `what` is the event, for the message.
Error perf_obstacle(int error_number, const std::string& what);

/// Takes a CAP_ constant.
bool has_capability(int capability);
/// A number under /proc/sys, such as "kernel/perf_event_paranoid".
std::optional<long> read_sysctl(const std::string& name, const Kernel& kernel = running_kernel());
/// "none", "integrity" or "confidentiality"; empty if the kernel has no lockdown.
std::string lockdown_mode();
bool in_pid_namespace();

}  // namespace tsuite
