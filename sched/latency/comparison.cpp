#include "sched/latency/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "common/base/text.hpp"

namespace tsuite::sched {
namespace {

/// What is compared. None of it depends on how long the trace was, but for the maximum.
struct Measures {
  std::optional<Nanos> per_second;
  std::optional<Nanos> p50;
  std::optional<Nanos> p99;
  std::optional<Nanos> max;
};

Measures measures_of(const std::optional<Figures>& figures, Nanos duration) {
  if (!figures) return {};
  const double per_second = std::min(ratio(figures->delay(), duration), 1e9) * 1e9;
  return {Nanos(std::lround(per_second)), figures->delays.percentile(50), figures->delays.percentile(99),
          figures->delays.max()};
}

Cell change_cell(std::optional<Nanos> before, std::optional<Nanos> after) {
  if (!before || !after || *before == 0_ns) return {};
  const double factor = ratio(*after, *before);
  return Cell::text(factor >= 10 ? fmt::format("x{:.0f}", factor)
                                 : fmt::format("{:+.0f}%", (factor - 1) * 100));
}

std::vector<Cell> cells_of(const Comparison& comparison, const Comparison::Pair& pair) {
  const Measures was = measures_of(pair.before, comparison.before.duration);
  const Measures now = measures_of(pair.after, comparison.after.duration);
  return {Cell::text(pair.name),          Cell::duration(was.per_second),
          Cell::duration(now.per_second), change_cell(was.per_second, now.per_second),
          Cell::duration(was.p50),        Cell::duration(now.p50),
          Cell::duration(was.p99),        Cell::duration(now.p99),
          change_cell(was.p99, now.p99),  Cell::duration(was.max),
          Cell::duration(now.max)};
}

Table comparison_table(const Comparison& comparison) {
  Table table{
      .title = fmt::format("The baseline ({}), and now ({})", format_duration(comparison.before.duration),
                           format_duration(comparison.after.duration)),
      .columns = {{"NAME", "name", Column::Align::left},
                  {"DELAY/S", "baseline_delay_per_second_ns"},
                  {"NOW", "delay_per_second_ns"},
                  {"CHANGE"},
                  {"P50", "baseline_p50_ns"},
                  {"NOW", "p50_ns"},
                  {"P99", "baseline_p99_ns"},
                  {"NOW", "p99_ns"},
                  {"CHANGE"},
                  {"MAX", "baseline_max_ns"},
                  {"NOW", "max_ns"}},
      .totals = cells_of(comparison, comparison.total),
      .row_noun = "names"};
  for (const Comparison::Pair& pair : comparison.pairs) table.rows.push_back({cells_of(comparison, pair)});
  return table;
}

Json pair_json(const Comparison& comparison, const Comparison::Pair& pair) {
  return Json::object()
      .set("name", pair.name)
      .set("before", pair.before ? figures_json(*pair.before, comparison.before.has_wakeups) : Json())
      .set("after", pair.after ? figures_json(*pair.after, comparison.after.has_wakeups) : Json());
}

}  // namespace

Comparison compare(const LatencyReport& before, const LatencyReport& after) {
  Comparison result{.before = {before.window.length(), before.has_wakeups},
                    .after = {after.window.length(), after.has_wakeups},
                    .total = {"total", before.total, after.total}};
  std::map<std::string, std::size_t> places;
  for (const LatencyReport* report : {&after, &before}) {
    for (const LatencyRow& row : report->rows()) {
      const std::string name =
          report->grouping == Grouping::cpu ? row_label(row, Grouping::cpu) : row.name.comm.value_or("?");
      const auto [place, fresh] = places.try_emplace(name, result.pairs.size());
      if (fresh) result.pairs.push_back({name});
      Comparison::Pair& pair = result.pairs[place->second];
      std::optional<Figures>& side = report == &after ? pair.after : pair.before;
      if (!side) side = Figures{};
      side->merge(row.figures);
    }
  }
  return result;
}

Report render_comparison(const Comparison& comparison, const LatencyReport& after, const LatencyView& view) {
  Report out = render_latency(after, view);
  if (view.format == Format::json) {
    Json rows = Json::array();
    const std::size_t count =
        std::min(comparison.pairs.size(), view.row_limit.value_or(comparison.pairs.size()));
    for (const Comparison::Pair& pair : std::span(comparison.pairs).first(count))
      rows.push(pair_json(comparison, pair));
    out.json.set("baseline", Json::object()
                                 .set("duration_ns", comparison.before.duration)
                                 .set("rows", std::move(rows))
                                 .set("total", pair_json(comparison, comparison.total)));
    return out;
  }
  // With blame, the rows stay for the sake of the lines under them.
  if (!after.has_blame) out.tables.erase(out.tables.begin());
  out.tables.insert(out.tables.begin(), comparison_table(comparison));
  return out;
}

}  // namespace tsuite::sched
