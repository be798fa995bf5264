// The tables and JSON of `irq latency`.
#pragma once

#include "common/render/report/report.hpp"
#include "irq/latency.hpp"

namespace tsuite::irq {

/// What a row of the main table, and so of CSV, is. JSON holds them all.
enum class Grouping : std::uint8_t { handler, cpu, thread };

Report render_latency(const LatencyResult& result, const ReportStyle& style, Grouping grouping,
                      bool histograms);

}  // namespace tsuite::irq
