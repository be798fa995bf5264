// What the plans of perf events are made from.
#pragma once

#include "common/capture/plan.hpp"

namespace tsuite {

/// On the trace's clock, with the fields that every sample has.
perf_event_attr basic_attributes(std::uint32_t type);
/// An event that counts nothing, and that any user may open.
perf_event_attr dummy_attributes();
void ask_for_registers(perf_event_attr& attributes);
void ask_for_stack_copy(perf_event_attr& attributes);

/// Nothing if the kernel lacks it.
std::optional<std::uint64_t> tracepoint_id(const Kernel& kernel, TracepointName tracepoint);
Probe tracepoint_probe(const Kernel& kernel, TracepointName tracepoint, std::string filter = {});

/// Whether CPU-wide events may be opened. If not, `errno` says why.
bool may_watch_cpus(Kernel& kernel);

}  // namespace tsuite
