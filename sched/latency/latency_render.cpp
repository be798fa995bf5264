#include "sched/latency/latency_render.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/text.hpp"

namespace tsuite::sched {
namespace {

constexpr auto left = Column::Align::left;

struct GroupWords {
  const char* title;
  const char* key;
  const char* plural;
};

GroupWords words_for(Grouping grouping) {
  constexpr std::array<GroupWords, 5> words = {{{"THREAD", "thread", "threads"},
                                                {"PROCESS", "process", "processes"},
                                                {"COMM", "comm", "names"},
                                                {"CPU", "cpu", "CPUs"},
                                                {"CGROUP", "cgroup", "cgroups"}}};
  return words.at(raw(grouping));
}

Cell text_cell(const std::optional<std::string>& text) { return text ? Cell::text(*text) : Cell(); }

std::vector<Column> name_columns(Grouping grouping) {
  const GroupWords words = words_for(grouping);
  switch (grouping) {
    case Grouping::thread: return {{words.title, "comm", left}, {"TID", ""}, {"", "tid"}, {"", "pid"}};
    case Grouping::process: return {{words.title, "comm", left}, {"PID", ""}, {"", "pid"}, {"", "threads"}};
    default: return {{words.title, words.key, left}, {"THR", "threads"}};
  }
}

std::vector<Cell> name_cells(const LatencyRow& row, Grouping grouping) {
  const ThreadName& name = row.name;
  const Cell id = Cell::text(name.marked(*name.tid));
  switch (grouping) {
    case Grouping::thread: return {text_cell(name.comm), id, Cell::count(name.tid), Cell::count(name.pid)};
    case Grouping::process:
      return {text_cell(name.comm), id, Cell::count(name.pid), Cell::count(row.threads)};
    case Grouping::cpu:
      return {Cell::count(known_cpu(static_cast<Cpu>(*name.tid))), Cell::count(row.threads)};
    default: return {text_cell(name.comm), Cell::count(row.threads)};
  }
}

std::optional<Nanos> wakeup_delay(const Figures& figures, bool has_wakeups) {
  return has_wakeups ? std::optional(figures.wakeup_delay) : std::nullopt;
}

/// Without the space before the unit, as twelve columns must fit.
Cell tight(std::optional<Nanos> time, bool at_least = false) {
  if (!time) return {};
  std::string text = format_duration(*time);
  std::erase(text, ' ');
  return Cell::text((at_least ? ">" : "") + text);
}

/// To the millisecond, which is enough for --time.
Cell coarse_timestamp(std::optional<Nanos> time) {
  if (!time) return {};
  const std::string text = format_timestamp(*time);
  return Cell::text(text.substr(0, text.size() - 3));
}

std::vector<Column> figure_columns(Format format) {
  if (format == Format::table) {
    return {{"RUNTIME"}, {"SWITCHES"}, {"DELAY"}, {"WAKEUP"}, {"PREEMPT"},
            {"MEAN"},    {"P50"},      {"P99"},   {"MAX"},    {"MAX AT"}};
  }
  std::vector<Column> columns;
  for (const char* key :
       {"runtime_ns", "switches", "migrations", "delay_count", "delay_total_ns", "delay_wakeup_ns",
        "delay_preempt_ns", "delay_mean_ns", "delay_p50_ns", "delay_p99_ns", "delay_max_ns",
        "delay_max_at_ns", "wall_ns", "blocked_ns", "unknown_ns"}) {
    columns.push_back({"", key});
  }
  return columns;
}

std::vector<Cell> figure_cells(const Figures& figures, bool has_wakeups, Format format) {
  const Histogram& delays = figures.delays;
  if (format == Format::table) {
    return {tight(figures.runtime),
            Cell::count(figures.switches),
            tight(figures.delay()),
            tight(wakeup_delay(figures, has_wakeups)),
            tight(figures.preempt_delay),
            tight(delays.mean()),
            tight(delays.percentile(50)),
            tight(delays.percentile(99)),
            tight(delays.max(), figures.worst_open_ended),
            coarse_timestamp(figures.worst_at())};
  }
  std::vector<Cell> cells = {Cell::duration(figures.runtime), Cell::count(figures.switches),
                             Cell::count(figures.migrations), Cell::count(delays.count())};
  for (const std::optional<Nanos> time : std::initializer_list<std::optional<Nanos>>{
           figures.delay(), wakeup_delay(figures, has_wakeups), figures.preempt_delay, delays.mean(),
           delays.percentile(50), delays.percentile(99), delays.max(), figures.worst_at(), figures.wall(),
           figures.blocked, figures.unknown}) {
    cells.push_back(Cell::duration(time));
  }
  return cells;
}

std::span<const LatencyRow> shown_rows(const std::vector<LatencyRow>& rows, const LatencyView& view) {
  return std::span(rows).first(std::min(rows.size(), view.row_limit.value_or(rows.size())));
}

Table latency_table(const LatencyReport& report, Grouping grouping, const LatencyView& view, Format format) {
  Table table{.columns = name_columns(grouping), .row_noun = words_for(grouping).plural};
  table.totals.assign(table.columns.size(), Cell::text(""));
  table.totals.front() = Cell::text("total");
  append(table.columns, figure_columns(format));
  append(table.totals, figure_cells(report.total, report.has_wakeups, format));
  const std::vector<LatencyRow>& rows = grouping == Grouping::thread ? report.threads : report.groups;
  table.rows_not_made = rows.size() - shown_rows(rows, view).size();
  for (const LatencyRow& row : shown_rows(rows, view)) {
    Row line{name_cells(row, grouping)};
    append(line.cells, figure_cells(row.figures, report.has_wakeups, format));
    if (row.blame) line.details = explanation_lines(*row.blame, false);
    table.rows.push_back(std::move(line));
  }
  return table;
}

/// A row for each part of each delay.
Table blame_csv(const LatencyReport& report) {
  const Grouping grouping = report.grouping == Grouping::cpu ? Grouping::thread : report.grouping;
  Table table{.columns = name_columns(grouping)};
  for (const char* key :
       {"delay_total_ns", "other_cpu_idle_ns", "cause", "cause_tid", "cause_comm", "cause_cgroup", "ns"}) {
    table.columns.push_back({"", key});
  }
  for (const LatencyRow& row : grouping == Grouping::thread ? report.threads : report.groups) {
    for (const Culprit& culprit : row.blame->by_thread) {
      Row line{name_cells(row, grouping)};
      append(line.cells, {Cell::duration(row.blame->total), Cell::duration(row.blame->other_cpu_idle),
                          Cell::text(cause_name(culprit.cause)),
                          culprit.thread ? Cell::count(culprit.thread->tid) : Cell(),
                          culprit.thread ? text_cell(culprit.thread->comm) : Cell(),
                          text_cell(culprit.cgroup), Cell::duration(culprit.time)});
      table.rows.push_back(std::move(line));
    }
  }
  return table;
}

Table histogram_csv(const LatencyReport& report, bool each_row) {
  Table table;
  if (each_row) table.columns = name_columns(report.grouping);
  append(table.columns, {{"", "low_ns"}, {"", "high_ns"}, {"", "count"}});
  const auto add = [&](const std::vector<Cell>& name, const Histogram& delays) {
    for (const Histogram::Bar& bar : delays.bars()) {
      table.rows.push_back({name});
      append(table.rows.back().cells,
             {Cell::duration(bar.low), Cell::duration(bar.high), Cell::count(bar.count)});
    }
  };
  if (!each_row) add({}, report.total.delays);
  for (const LatencyRow& row : report.rows()) {
    if (each_row) add(name_cells(row, report.grouping), row.figures.delays);
  }
  return table;
}

/// CSV holds one table: the most specific that was asked for.
Table csv_table(const LatencyReport& report, const LatencyView& view) {
  Table table = [&] {
    if (report.outliers) return outliers_table(*report.outliers);
    if (report.has_blame) return blame_csv(report);
    if (view.histograms == LatencyView::Histograms::none)
      return latency_table(report, report.grouping, view, Format::csv);
    return histogram_csv(report, view.histograms == LatencyView::Histograms::each_row);
  }();
  if (view.periodic) {
    table.columns.insert(table.columns.begin(), {"", "period_end_ns"});
    for (Row& row : table.rows) row.cells.insert(row.cells.begin(), Cell::timestamp(report.window.end));
  }
  table.totals.clear();
  return table;
}

void add_tables(Report& out, const LatencyReport& report, const LatencyView& view) {
  out.tables.push_back(latency_table(report, report.grouping, view, Format::table));
  if (view.periodic) {
    out.tables.back().title = fmt::format("From {} to {}", format_timestamp(report.window.begin),
                                          format_timestamp(report.window.end));
  }
  if (report.has_blame && report.grouping == Grouping::cpu) {
    out.tables.push_back(latency_table(report, Grouping::thread, view, Format::table));
  }
  if (view.histograms == LatencyView::Histograms::overall) {
    out.tables.push_back(histogram_table("Delays of all threads", report.total.delays));
  } else if (view.histograms == LatencyView::Histograms::each_row) {
    for (const LatencyRow& row : shown_rows(report.rows(), view)) {
      if (row.figures.delays.count() == 0) continue;
      out.tables.push_back(
          histogram_table("Delays of " + row_label(row, report.grouping), row.figures.delays));
    }
  }
  if (report.outliers) out.tables.push_back(outliers_table(*report.outliers));
}

Json name_json(const LatencyRow& row, Grouping grouping) {
  if (grouping == Grouping::thread) return thread_fields(row.name).json();
  Json json = Json::object();
  if (grouping == Grouping::process) {
    json.set("pid", row.name.pid).set("comm", row.name.comm).set("host_ids", row.name.host_ids);
  } else if (grouping == Grouping::cpu) {
    json.set("cpu", known_cpu(static_cast<Cpu>(*row.name.tid)));
  } else {
    json.set(words_for(grouping).key, row.name.comm);
  }
  return std::move(json).set("threads", row.threads);
}

Json rows_json(const LatencyReport& report, Grouping grouping, const LatencyView& view) {
  const std::vector<LatencyRow>& rows = grouping == Grouping::thread ? report.threads : report.groups;
  Json array = Json::array();
  for (const LatencyRow& row : shown_rows(rows, view)) {
    Json json = name_json(row, grouping);
    json.merge(figures_json(row.figures, report.has_wakeups));
    if (row.blame) json.merge(explanation_json(*row.blame));
    if (view.histograms == LatencyView::Histograms::each_row && grouping == report.grouping) {
      json.set("histogram", histogram_json(row.figures.delays));
    }
    array.push(std::move(json));
  }
  return array;
}

Json report_json(const LatencyReport& report, const LatencyView& view) {
  Json json = Json::object();
  if (view.periodic)
    json.set("period", Json::object().set("begin_ns", report.window.begin).set("end_ns", report.window.end));
  json.set("threads", rows_json(report, Grouping::thread, view));
  if (report.grouping != Grouping::thread) {
    json.set("by", words_for(report.grouping).key).set("groups", rows_json(report, report.grouping, view));
  }
  json.set("total", figures_json(report.total, report.has_wakeups));
  if (view.histograms != LatencyView::Histograms::none)
    json.set("histogram", histogram_json(report.total.delays));
  if (report.outliers) json.merge(outliers_json(*report.outliers, view.row_limit));
  return json;
}

}  // namespace

Json figures_json(const Figures& figures, bool has_wakeups) {
  const Histogram& delays = figures.delays;
  return Json::object()
      .set("runtime_ns", figures.runtime)
      .set("switches", figures.switches)
      .set("migrations", figures.migrations)
      .set("delay", Json::object()
                        .set("count", delays.count())
                        .set("total_ns", figures.delay())
                        .set("wakeup_ns", wakeup_delay(figures, has_wakeups))
                        .set("preempt_ns", figures.preempt_delay)
                        .set("mean_ns", delays.mean())
                        .set("p50_ns", delays.percentile(50))
                        .set("p99_ns", delays.percentile(99))
                        .set("max_ns", delays.max())
                        .set("max_at_ns", figures.worst_at())
                        .set("max_open_ended", figures.worst_open_ended))
      .set("wall_ns", figures.wall())
      .set("blocked_ns", figures.blocked)
      .set("unknown_ns", figures.unknown);
}

std::string row_label(const LatencyRow& row, Grouping grouping) {
  if (grouping == Grouping::cpu)
    return row.name.tid == no_cpu ? "CPU ?" : fmt::format("CPU {}", *row.name.tid);
  return grouping == Grouping::thread || grouping == Grouping::process ? row.name.label()
                                                                       : row.name.comm.value_or("?");
}

Report render_latency(const LatencyReport& report, const LatencyView& view) {
  Report out{.warnings = report.warnings};
  if (view.format == Format::json) {
    out.json = report_json(report, view);
  } else if (view.format == Format::csv) {
    out.tables.push_back(csv_table(report, view));
  } else {
    add_tables(out, report, view);
  }
  return out;
}

}  // namespace tsuite::sched
