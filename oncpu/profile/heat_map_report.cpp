#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/base/text.hpp"
#include "oncpu/profile/fields.hpp"
#include "oncpu/profile/profile_report.hpp"

namespace tsuite::oncpu {
namespace {

constexpr auto shades = std::to_array<std::string_view>({"·", "░", "▒", "▓", "█"});
constexpr std::size_t name_width = 28;

Nanos edge(const HeatMap& map, std::size_t column) {
  return map.begin + map.step * static_cast<std::int64_t>(column);
}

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
    const bool round = map.columns < 15 || edge(map, column).count() / map.step.count() % 5 == 0;
    const std::string label = "|" + seconds(edge(map, column));
    if (!round || (!axis.empty() && at <= axis.size()) || at + label.size() > width) continue;
    axis.resize(at, ' ');
    axis += label;
  }
  return axis.empty() ? "Time" : axis;
}

Table picture(const Samples& samples, const HeatMap& map) {
  const Amount hottest = hottest_cell(map);
  Table table = fields_table(map.rows, [&](const HeatRow& row) {
    ProfileFields fields;
    fields.add("Self", "", Cell::share(row.self.share));
    fields.add("Function", "", Cell::text(shortened(printable(marked_name(row.function)), name_width)),
               Column::Align::left);
    return fields.add(time_axis(map), "", Cell::text(shaded(row, map, hottest)), Column::Align::left);
  });
  table.title = describe_samples(samples);
  return table;
}

Table burst_table(const HeatMap& map) {
  std::vector<HeatRow> rows = map.rows;
  std::erase_if(rows, [](const HeatRow& row) { return !row.burst; });
  Table table = fields_table(rows, [](const HeatRow& row) {
    const Burst burst = row.burst.value_or(Burst{});
    const std::string option =
        fmt::format("--time {},{}", seconds(burst.span.begin), seconds(burst.span.end));
    ProfileFields fields;
    fields.add("Length", "", Cell::duration(burst.span.length()))
        .add("Samples", "", Cell::count(burst.self.samples));
    fields.add("Select it with", "", Cell::text(option));
    return fields.add("Function", "", Cell::text(marked_name(row.function)), Column::Align::left);
  });
  table.title = "Bursts";
  return table;
}

/// One row for each function and column.
Table cell_table(const HeatMap& map) {
  const auto describe = [&](const HeatRow& row, std::size_t column, const Amount& cell) {
    ProfileFields fields;
    fields.add("", "begin_ns", Cell::count(edge(map, column).count()));
    fields.add("", "end_ns", Cell::count(edge(map, column + 1).count()));
    return fields.add_function(row.function).add_amount("self", cell);
  };
  Table table{.columns = describe({}, 0, {}).columns()};
  for (const HeatRow& row : map.rows) {
    for (std::size_t i = 0; i < row.cells.size(); ++i)
      table.rows.push_back(describe(row, i, row.cells[i]).row());
  }
  return table;
}

Json heat_json(const HeatMap& map) {
  if (map.columns == 0) return {};
  Json rows = Json::array();
  for (const HeatRow& row : map.rows) {
    Json counts = Json::array();
    Json times = Json::array();
    for (const Amount& cell : row.cells) {
      counts.push(cell.samples);
      times.push(cell.time);
    }
    Json burst;
    if (row.burst) {
      burst = Json::object().set("begin_ns", row.burst->span.begin).set("end_ns", row.burst->span.end);
      burst.merge(ProfileFields().add_amount("self", row.burst->self).json());
    }
    rows.push(ProfileFields()
                  .add_function(row.function)
                  .json()
                  .set("samples", counts)
                  .set("ns", times)
                  .set("burst", burst));
  }
  return Json::object()
      .set("begin_ns", map.begin)
      .set("step_ns", map.step)
      .set("columns", map.columns)
      .set("functions", std::move(rows));
}

}  // namespace

Report heat_map_report(const Samples& samples, const HeatMap& map, const ProfileView& layout) {
  Report report = flat_report(samples, layout);
  report.json.set("over_time", heat_json(map));
  report.tables = {layout.format == Format::csv ? cell_table(map) : picture(samples, map)};
  report.notes.clear();
  if (map.rows.empty()) return report;
  if (Table bursts = burst_table(map); !bursts.rows.empty()) report.tables.push_back(std::move(bursts));
  const Amount hottest = hottest_cell(map);
  report.notes.push_back(
      fmt::format("A step is {}. · is no sample, and ░▒▓█ are up to 1, 2, 3 and 4 quarters of {}.",
                  format_duration(map.step),
                  hottest.time ? format_duration(*hottest.time) : counted(hottest.events, "event")));
  return report;
}

}  // namespace tsuite::oncpu
