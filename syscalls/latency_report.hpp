// The tables and JSON of `syscall latency`.
#pragma once

#include "common/render/report/report.hpp"
#include "syscalls/latency.hpp"

namespace tsuite::syscalls {

Report render_latency(const LatencyResult& result, const ReportStyle& style, bool histograms);

/// `running_ns`, `runnable_ns`, `blocked_ns` and `unknown_ns`, which add up to `total`. Without that, they
/// are not known. Tables show them as shares.
Fields split_fields(std::optional<Nanos> total, const OffCpu& off_cpu);

}  // namespace tsuite::syscalls
