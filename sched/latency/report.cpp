#include "sched/latency/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/text.hpp"

namespace tsuite::sched {
namespace {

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

Fields name_fields(const LatencyRow& row, Grouping grouping) {
  const GroupWords words = words_for(grouping);
  const ThreadName& name = row.name;
  Fields fields;
  if (grouping == Grouping::thread) {
    return fields.add("comm", words.title, name.comm)
        .add("tid", "TID", Cell::tid(name))
        .add("pid", Cell::pid(name));
  }
  if (grouping == Grouping::process) {
    return fields.add("comm", words.title, name.comm)
        .add("pid", "PID", Cell::pid(name).shown_as(Cell::tid(name).display()))
        .add("threads", row.threads);
  }
  return fields
      .add(words.key, words.title, grouping == Grouping::cpu ? Cell(known_cpu(row.cpu)) : Cell(name.comm))
      .align_left()
      .add("threads", "THR", row.threads);
}

std::string start_text(const Outlier& outlier) {
  if (outlier.start == Outlier::Start::preemption) return "preempted";
  if (outlier.start == Outlier::Start::before_window) return "runnable from the start";
  const std::string verb = outlier.start == Outlier::Start::birth ? "created" : "woken";
  if (outlier.waker) return verb + " by " + outlier.waker->label();
  if (outlier.waker_kind != Waker::Kind::interrupt) return verb + " by an unknown waker";
  return fmt::format("woken by {} on CPU {}",
                     outlier.waker_context == Context::softirq ? "a softirq" : "an interrupt",
                     outlier.waker_cpu);
}

Json waker_json(const Outlier& outlier) {
  if (outlier.waker_kind == Waker::Kind::unknown) return {};
  return Fields()
      .add("kind", outlier.waker ? "thread" : "interrupt")
      .merge(outlier.waker ? thread_fields(*outlier.waker) : Fields())
      .add("cpu", known_cpu(outlier.waker_cpu))
      .json();
}

Fields outlier_fields(const Outlier& outlier) {
  constexpr std::array start_names = {"wakeup", "preemption", "birth", "before_window"};
  const std::vector<Culprit>& culprits = outlier.meanwhile.by_thread;
  const Culprit top = culprits.empty() ? Culprit{} : culprits.front();
  return Fields()
      .add("delay_ns", "DELAY", Cell::duration(outlier.span.length(), outlier.open_ended))
      .add("begin_ns", "FROM", Cell::timestamp(outlier.span.begin))
      .json_only("open_ended", outlier.open_ended)
      .table_only("THREAD", outlier.thread.label())
      .add("tid", Cell::tid(outlier.thread))
      .json_only("pid", outlier.thread.pid)
      .add("comm", outlier.thread.comm)
      .add("cpu", "CPU", known_cpu(outlier.cpu))
      .table_only("PRIORITY",
                  Cell::known(outlier.priority != no_priority ? priority_text(outlier.priority) : ""))
      .add("priority", known_priority(outlier.priority))
      .table_only("START", start_text(outlier))
      .csv_as("start")
      .json_only("start", start_names.at(raw(outlier.start)))
      .json_only("waker", waker_json(outlier))
      .csv_only("top_cause", cause_name(top.cause))
      .csv_only("top_cause_tid", Cell::tid(top.thread.value_or(ThreadName())))
      .csv_only("top_cause_ns", top.time)
      .merge(explanation_fields(outlier.meanwhile, true));
}

void add_outliers(Report& out, const OutlierList& list) {
  std::string title = "The longest delays";
  if (list.over > 0_ns) {
    title = fmt::format("Delays over {}: {}", format_duration(list.over), list.count_over);
    if (list.delays.size() < list.count_over)
      title += fmt::format(", of which the longest {}", list.delays.size());
  }
  out.list({.key = "outliers", .title = title, .row_noun = "delays"}, list.delays, outlier_fields);
  out.json.set("outliers_found", list.count_over);
}

void add_rows(Report& out, const LatencyReport& report, Grouping grouping, const LatencyView& view,
              Listing listing) {
  listing.row_noun = words_for(grouping).plural;
  if (grouping == Grouping::thread) listing.items_left_out = report.threads_left_out;
  listing.totals = figure_fields(report.total, report.has_wakeups);
  const bool histograms = view.histograms == LatencyView::Histograms::each_row && grouping == report.grouping;
  out.list(listing, grouping == Grouping::thread ? report.threads : report.groups,
           [&](const LatencyRow& row) {
             Fields fields = name_fields(row, grouping);
             fields.merge(figure_fields(row.figures, report.has_wakeups));
             if (row.blame) fields.merge(explanation_fields(*row.blame, false));
             if (histograms) fields.json_only("histogram", histogram_json(row.figures.delays));
             return fields;
           });
}

/// For CSV, which cannot nest: a line for each of the `parts` of each row.
template <typename Parts, typename Describe>
Table unnested(const std::vector<LatencyRow>& rows, const Parts& parts, const Describe& describe) {
  Table table{.columns = describe(LatencyRow{.blame = Explanation()}, {}).columns()};
  for (const LatencyRow& row : rows) {
    for (const auto& part : parts(row)) table.rows.push_back(describe(row, part).row());
  }
  return table;
}

/// CSV holds one table: the most specific that was asked for.
void add_csv(Report& out, const LatencyReport& report, const LatencyView& view) {
  if (report.outliers) {
    add_outliers(out, *report.outliers);
  } else if (report.has_blame) {
    const Grouping grouping = report.grouping == Grouping::cpu ? Grouping::thread : report.grouping;
    out.tables = {unnested(
        grouping == Grouping::thread ? report.threads : report.groups,
        [](const LatencyRow& row) { return row.blame->by_thread; },
        [&](const LatencyRow& row, const Culprit& culprit) {
          return name_fields(row, grouping)
              .add("delay_total_ns", row.blame->total)
              .add("other_cpu_idle_ns", row.blame->other_cpu_idle)
              .merge(culprit_fields(culprit));
        })};
  } else if (view.histograms == LatencyView::Histograms::each_row) {
    out.tables = {unnested(
        report.rows(), [](const LatencyRow& row) { return row.figures.delays.bars(); },
        [&](const LatencyRow& row, const Histogram::Bar& bar) {
          return name_fields(row, report.grouping).merge(bar_fields(bar));
        })};
  } else if (view.histograms == LatencyView::Histograms::overall) {
    out.tables = {table_of(report.total.delays.bars(), bar_fields)};
  } else {
    add_rows(out, report, report.grouping, view, {});
  }
}

void add_histograms(Report& out, const LatencyReport& report, const LatencyView& view) {
  if (view.histograms == LatencyView::Histograms::none) return;
  out.json.set("histogram", histogram_json(report.total.delays));
  if (view.histograms == LatencyView::Histograms::overall) {
    out.tables.push_back(histogram_table("Delays of all threads", report.total.delays));
  } else if (view.style.format == Format::table) {
    for (const LatencyRow& row : first_of(report.rows(), view.style.row_limit)) {
      if (row.figures.delays.count() == 0) continue;
      out.tables.push_back(
          histogram_table("Delays of " + row_label(row, report.grouping), row.figures.delays));
    }
  }
}

}  // namespace

Fields figure_fields(const Figures& figures, bool has_wakeups) {
  const Histogram& delays = figures.delays;
  Fields delay;
  delay.add("count", delays.count())
      .add("total_ns", "DELAY", figures.delay())
      .add("wakeup_ns", has_wakeups ? Cell(figures.wakeup_delay) : Cell())
      .add("preempt_ns", "PREEMPT", figures.preempt_delay)
      .add("mean_ns", "MEAN", delays.mean())
      .add("p50_ns", "P50", delays.percentile(50))
      .add("p99_ns", "P99", delays.percentile(99))
      .add("max_ns", "MAX", Cell::duration(delays.max(), figures.worst_open_ended))
      .add("max_at_ns", "MAX AT", Cell::timestamp(figures.worst_at()).brief())
      .json_only("max_open_ended", figures.worst_open_ended);
  Fields fields;
  fields.add("runtime_ns", "RUNTIME", figures.runtime)
      .add("switches", "SWITCHES", figures.switches)
      .add("migrations", figures.migrations)
      .group("delay", std::move(delay))
      .add("wall_ns", figures.wall())
      .add("blocked_ns", figures.blocked)
      .add("unknown_ns", figures.unknown);
  return fields;
}

std::string row_label(const LatencyRow& row, Grouping grouping) {
  if (grouping != Grouping::cpu) return row.name.label();
  return row.cpu == no_cpu ? "CPU ?" : fmt::format("CPU {}", row.cpu);
}

Report render_latency(const LatencyReport& report, const LatencyView& view) {
  Report out{.style = view.style, .warnings = report.warnings};
  if (view.style.format == Format::csv) {
    add_csv(out, report, view);
    return out;
  }
  const bool grouped = report.grouping != Grouping::thread;
  add_rows(out, report, report.grouping, view, {.key = grouped ? "groups" : "threads"});
  if (grouped) {
    out.json.set("by", words_for(report.grouping).key);
    // CPUs have no blame of their own.
    add_rows(out, report, Grouping::thread, view,
             {.key = "threads", .in_table = report.has_blame && report.grouping == Grouping::cpu});
  }
  out.json.set("total", figure_fields(report.total, report.has_wakeups).json());
  add_histograms(out, report, view);
  if (report.outliers) add_outliers(out, *report.outliers);
  return out;
}

}  // namespace tsuite::sched
