#include "irq/render.hpp"

#include <fmt/core.h>

#include "common/base/text.hpp"

namespace tsuite::irq {
namespace {

/// Under the handlers, unless the threads are what was asked for.
constexpr std::size_t usual_threads = 10;

Fields identity_fields(const HandlerRow& row) {
  return Fields()
      .add("name", "Handler", row.name)
      .add("kind", "Kind", row.soft ? "soft" : "hard")
      .add("irq", "IRQ", row.irq);
}

Fields totals_fields(const Totals& totals, bool histograms) {
  Fields delay;
  delay.add("count", totals.delay.count())
      .add("p50_ns", totals.delay.percentile(50))
      .add("p99_ns", "Delay p99", totals.delay.percentile(99))
      .add("max_ns", "Delay max", totals.delay.max());
  Fields fields;
  fields.add("count", "Count", totals.time.count())
      .add("total_ns", "Total", totals.time.total())
      .add("p50_ns", totals.time.percentile(50))
      .add("p99_ns", "p99", totals.time.percentile(99))
      .add("max_ns", "Slowest", totals.time.max())
      .group("delay", std::move(delay));
  if (histograms) fields.json_only("histogram", histogram_json(totals.time));
  return fields;
}

Fields victim_fields(const ThreadRow& row) {
  return Fields()
      .add("comm", "Thread", row.thread.comm)
      .add("tid", "TID", Cell::tid(row.thread))
      .add("pid", Cell::pid(row.thread))
      .add("count", "Interrupts", row.count)
      .add("total_ns", "Lost", row.hard + row.soft)
      .add("hard_ns", "Hard", row.hard)
      .add("soft_ns", "Soft", row.soft)
      .add("worst", "Most to", row.worst)
      .add("worst_ns", row.worst_time);
}

void list_by_cpu(const LatencyResult& result, Report& report) {
  std::vector<HandlerRow> lines;
  for (const HandlerRow& row : result.handlers) {
    for (const auto& cpu : row.cpus)
      lines.push_back({row.name, row.soft, row.irq, cpu.second, {{cpu.first, {}}}});
  }
  report.list({.row_noun = "rows"}, lines, [](const HandlerRow& line) {
    return identity_fields(line)
        .add("cpu", "CPU", line.cpus.empty() ? Cell() : Cell(line.cpus[0].first))
        .merge(totals_fields(line.totals, false));
  });
}

}  // namespace

Report render_latency(const LatencyResult& result, const ReportStyle& style, Grouping grouping,
                      bool histograms) {
  Report report{.style = style, .warnings = result.warnings};
  if (style.format == Format::table && result.handlers.empty()) {
    report.notes.emplace_back("No interrupt came, on the CPUs and threads that were asked for.");
    return report;
  }
  const bool by_handler = grouping == Grouping::handler;
  report.list({.key = "interrupts", .row_noun = "handlers", .in_table = by_handler, .in_csv = by_handler},
              result.handlers, [&](const HandlerRow& row) {
                const auto of_cpu = [&](const auto& cpu) {
                  return Fields().add("cpu", cpu.first).merge(totals_fields(cpu.second, false));
                };
                return identity_fields(row)
                    .merge(totals_fields(row.totals, histograms))
                    .json_only("cpus", json_list(row.cpus, of_cpu));
              });
  if (grouping == Grouping::cpu) list_by_cpu(result, report);
  if (style.format == Format::table && grouping != Grouping::thread && !style.row_limit)
    report.style.row_limit = usual_threads;
  report.list({.key = "threads", .title = "Threads that lost the time", .row_noun = "threads"},
              result.threads, victim_fields);
  report.style = style;
  report.json.set("idle_ns", result.on_idle).set("softirq_threads_ns", result.in_softirq_threads);
  if (result.on_idle + result.in_softirq_threads > 0_ns) {
    report.notes.push_back(fmt::format("Idle CPUs took {} of the time, and ksoftirqd {}.",
                                       format_duration(result.on_idle),
                                       format_duration(result.in_softirq_threads)));
  }
  if (!histograms || style.format != Format::table) return report;
  for (const HandlerRow& row : first_of(result.handlers, style.row_limit))
    report.tables.push_back(histogram_table("Time in " + row.name, row.totals.time));
  return report;
}

}  // namespace tsuite::irq
