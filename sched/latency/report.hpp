// The latency report as tables, CSV and JSON.
#pragma once

#include "common/render/report/report.hpp"
#include "sched/latency/latency.hpp"

namespace tsuite::sched {

struct LatencyView {
  enum class Histograms : std::uint8_t { none, overall, each_row };
  ReportStyle style;
  Histograms histograms = Histograms::none;
};

Report render_latency(const LatencyReport& report, const LatencyView& view);

/// Two runs side by side. Ids differ between them, so rows are matched by name. In tables and CSV the
/// comparison takes the place of the rows; JSON gains the member `baseline`.
Report render_comparison(const LatencyReport& before, const LatencyReport& after, const LatencyView& view);

// What the two share.
Fields figure_fields(const Figures& figures, bool has_wakeups);
std::string row_label(const LatencyRow& row, Grouping grouping);

}  // namespace tsuite::sched
