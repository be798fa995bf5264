// The report of `block latency`.
#pragma once

#include <optional>
#include <vector>

#include "block/latency.hpp"
#include "common/render/report/report.hpp"

namespace tsuite::block {

struct RenderSettings {
  Format format = Format::table;
  std::optional<std::size_t> row_limit;
  bool histograms = false;
};

Report render_latency(const LatencyResult& result, const RenderSettings& settings);

/// The list that --over streams.
std::vector<Column> slow_columns();
Row slow_row(const SlowRequest& slow);

}  // namespace tsuite::block
