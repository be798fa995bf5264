// The report of `block latency`.
#pragma once

#include "block/latency.hpp"
#include "common/render/report/report.hpp"

namespace tsuite::block {

Report render_latency(const LatencyResult& result, const ReportStyle& style, bool histograms = false);
/// A row of the list that --over streams.
Fields slow_fields(const SlowRequest& slow);

}  // namespace tsuite::block
