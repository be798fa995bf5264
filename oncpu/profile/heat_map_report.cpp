#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/base/text.hpp"
#include "common/render/report/abbreviation.hpp"
#include "oncpu/profile/profile_report.hpp"

namespace tsuite::oncpu {
namespace {

constexpr auto shades = std::to_array<std::string_view>({"·", "░", "▒", "▓", "█"});
constexpr std::size_t name_width = 28;

/// Seconds with no more decimals than they need, as --time takes them.
std::string seconds(Nanos time) {
  std::string text = format_timestamp(time);
  while (text.back() == '0') text.pop_back();
  if (text.back() == '.') text.pop_back();
  return text;
}

Amount hottest_cell(const HeatMap& map) {
  Amount hottest;
  for (const HeatRow& row : map.rows) {
    for (const Amount& cell : row.cells) hottest = cell.events > hottest.events ? cell : hottest;
  }
  return hottest;
}

/// Few columns are each drawn several characters wide.
std::size_t cell_width(const HeatMap& map) {
  return HeatMap::most_columns / std::max<std::size_t>(map.columns, 1);
}

std::string shaded(const HeatRow& row, const HeatMap& map, const Amount& hottest) {
  std::string strip;
  for (const Amount& cell : row.cells) {
    const double heat =
        static_cast<double>(cell.events) / static_cast<double>(std::max<std::uint64_t>(hottest.events, 1));
    const auto shade = static_cast<std::size_t>(std::ceil(heat * (shades.size() - 1)));
    for (std::size_t i = 0; i < cell_width(map); ++i) strip += shades[shade];
  }
  return strip;
}

std::string time_axis(const HeatMap& map) {
  const std::size_t width = map.columns * cell_width(map);
  std::string axis;
  for (std::size_t column = 0; column < map.columns; ++column) {
    const std::size_t at = column * cell_width(map);
    const bool round = map.columns < 15 || map.edge(column).count() / map.step.count() % 5 == 0;
    const std::string label = "|" + seconds(map.edge(column));
    if (!round || (!axis.empty() && at <= axis.size()) || at + label.size() > width) continue;
    axis.resize(at, ' ');
    axis += label;
  }
  return axis.empty() ? "Time" : axis;
}

Fields span_fields(Span span) { return Fields().add("begin_ns", span.begin).add("end_ns", span.end); }

Fields burst_fields(const HeatRow& row) {
  const Burst burst = row.burst.value_or(Burst{});
  const std::string option = fmt::format("--time {},{}", seconds(burst.span.begin), seconds(burst.span.end));
  return span_fields(burst.span)
      .merge(amount_fields("self", burst.self))
      .table_only("Length", burst.span.length())
      .table_only("Samples", burst.self.samples)
      .table_only("Select it with", Cell().shown_as(option))
      .table_only("Function", marked_name(row.function));
}

Fields heat_fields(const HeatRow& row, const HeatMap& map, const Amount& hottest) {
  Json counts = Json::array();
  Json times = Json::array();
  for (const Amount& cell : row.cells) {
    counts.push(cell.samples);
    times.push(cell.time);
  }
  return function_fields(row.function)
      .table_only("Self", Cell::share(row.self.share))
      .table_only("Function", abbreviated(printable(marked_name(row.function)), name_width))
      .table_only(time_axis(map), shaded(row, map, hottest))
      .json_only("samples", std::move(counts))
      .json_only("ns", std::move(times))
      .json_only("burst", row.burst ? burst_fields(row).json() : Json());
}

/// CSV has a row for each function and column.
Table cell_table(const HeatMap& map) {
  const auto describe = [&](const Function& function, std::size_t column, const Amount& cell) -> Fields {
    return span_fields({map.edge(column), map.edge(column + 1)})
        .merge(function_fields(function))
        .merge(amount_fields("self", cell));
  };
  Table table{.columns = describe({}, 0, {}).columns()};
  for (const HeatRow& row : map.rows) {
    for (std::size_t i = 0; i < row.cells.size(); ++i)
      table.rows.push_back(describe(row.function, i, row.cells[i]).row());
  }
  return table;
}

}  // namespace

Report heat_map_report(const Samples& samples, const HeatMap& map, const ProfileView& view) {
  Report report = begin_report(samples, view);
  const Amount hottest = hottest_cell(map);
  const auto describe = [&](const HeatRow& row) { return heat_fields(row, map, hottest); };
  Fields whole;
  whole.add("begin_ns", map.begin).add("step_ns", map.step).add("columns", map.columns);
  whole.json_only("functions", json_list(map.rows, describe));
  report.json.set("over_time", map.columns == 0 ? Json() : whole.json());
  if (view.style.format == Format::csv) report.tables = {cell_table(map)};
  report.list({.title = describe_samples(samples), .in_csv = false}, map.rows, describe);
  if (map.rows.empty()) return report;

  std::vector<HeatRow> bursts = map.rows;
  std::erase_if(bursts, [](const HeatRow& row) { return !row.burst; });
  if (!bursts.empty()) report.list({.title = "Bursts", .in_csv = false}, bursts, burst_fields);
  report.notes.push_back(
      fmt::format("A step is {}. · is no sample, and ░▒▓█ are up to 1, 2, 3 and 4 quarters of {}.",
                  format_duration(map.step),
                  hottest.time ? format_duration(*hottest.time) : counted(hottest.events, "event")));
  return report;
}

}  // namespace tsuite::oncpu
