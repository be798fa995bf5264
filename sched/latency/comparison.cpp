// Two latency reports side by side.

#include <fmt/core.h>

#include <map>

#include "common/base/text.hpp"
#include "common/render/comparison/comparison.hpp"
#include "sched/latency/report.hpp"

namespace tsuite::sched {
namespace {

struct Pair {
  std::string name;
  std::optional<Figures> before;
  std::optional<Figures> after;
};

/// In the later report's order, and then those that only the baseline has.
std::vector<Pair> pairs_of(const LatencyReport& before, const LatencyReport& after) {
  std::vector<Pair> pairs;
  std::map<std::string, std::size_t> places;
  for (const LatencyReport* report : {&after, &before}) {
    for (const LatencyRow& row : report->rows()) {
      const std::string name =
          report->grouping == Grouping::cpu ? row_label(row, Grouping::cpu) : row.name.comm.value_or("?");
      const auto [place, fresh] = places.try_emplace(name, pairs.size());
      if (fresh) pairs.push_back({name});
      std::optional<Figures>& side =
          report == &after ? pairs[place->second].after : pairs[place->second].before;
      if (!side) side = Figures{};
      side->merge(row.figures);
    }
  }
  return pairs;
}

/// What is compared. None of it depends on how long the trace was, but for the maximum.
struct Measures {
  std::optional<Nanos> per_second;
  std::optional<Nanos> p50;
  std::optional<Nanos> p99;
  std::optional<Nanos> max;
  Json all;
};

Measures measures_of(const std::optional<Figures>& figures, const LatencyReport& run) {
  if (!figures) return {};
  return {per_second(figures->delay(), run.window.length()), figures->delays.percentile(50),
          figures->delays.percentile(99), figures->delays.max(),
          figure_fields(*figures, run.has_wakeups).json()};
}

}  // namespace

Report render_comparison(const LatencyReport& before, const LatencyReport& after, const LatencyView& view) {
  const auto describe = [&](const Pair& pair) {
    const Measures was = measures_of(pair.before, before);
    const Measures now = measures_of(pair.after, after);
    return Fields()
        .add("name", "NAME", pair.name)
        .add("baseline_delay_per_second_ns", "DELAY/S", was.per_second)
        .add("delay_per_second_ns", "NOW", now.per_second)
        .table_only("CHANGE", change_cell(was.per_second, now.per_second))
        .add("baseline_p50_ns", "P50", was.p50)
        .add("p50_ns", "NOW", now.p50)
        .add("baseline_p99_ns", "P99", was.p99)
        .add("p99_ns", "NOW", now.p99)
        .table_only("CHANGE", change_cell(was.p99, now.p99))
        .add("baseline_max_ns", "MAX", was.max)
        .add("max_ns", "NOW", now.max)
        .json_only("before", was.all)
        .json_only("after", now.all);
  };
  const Fields total = describe({"total", before.total, after.total});
  Report comparison{.style = view.style};
  comparison.list(
      {.key = "rows",
       .title = fmt::format("The baseline ({}), and now ({})", format_duration(before.window.length()),
                            format_duration(after.window.length())),
       .row_noun = "names",
       .totals = total},
      pairs_of(before, after), describe);

  Report out = render_latency(after, view);
  out.json.set("baseline",
               comparison.json.set("duration_ns", before.window.length()).set("total", total.json()));
  // With blame, the rows stay for the sake of the lines under them.
  if (!comparison.tables.empty() && !after.has_blame) out.tables.erase(out.tables.begin());
  out.tables = append(comparison.tables, out.tables);
  return out;
}

}  // namespace tsuite::sched
