// The latency report as tables, CSV and JSON.
#pragma once

#include "common/render/report/report.hpp"
#include "sched/latency/latency.hpp"

namespace tsuite::sched {

struct LatencyView {
  enum class Histograms : std::uint8_t { none, overall, each_row };
  Format format = Format::table;
  std::optional<std::size_t> row_limit;  // of JSON arrays, and of the histograms in a table
  Histograms histograms = Histograms::none;
  bool periodic = false;  // each report says which period it is of
};

Report render_latency(const LatencyReport& report, const LatencyView& view);

// The parts that render_latency() and the comparison are made of.
Json figures_json(const Figures& figures, bool has_wakeups);
std::string row_label(const LatencyRow& row, Grouping grouping);
Table outliers_table(const OutlierList& list);
Json outliers_json(const OutlierList& list, std::optional<std::size_t> row_limit);

}  // namespace tsuite::sched
