// The target and the machine of a live trace.
#pragma once

#include "common/capture/request.hpp"
#include "common/linux/cgroups.hpp"

namespace tsuite {

/// The machine's description, and the request's target checked against it: each id exists, a thread's id
/// after -p stands for its process, and cgroups are paths in their hierarchy. Throws Error.
/// `command` is the traced command's pid, or `none`.
TraceInfo describe_live_trace(const CaptureRequest& request, const CpuCgroups& cgroups, LocalTid command);

/// Whether a target that was given by id has exited, all of it.
bool target_has_exited(const Target& target);

}  // namespace tsuite
