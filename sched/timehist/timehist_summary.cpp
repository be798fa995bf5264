#include <algorithm>
#include <cmath>

#include "sched/timehist/timehist.hpp"

namespace tsuite::sched {
namespace {

Table thread_table(const RuntimeSummary& summary) {
  Table table{.title = "Runtime summary",
              .columns = {{"THREAD", "comm", Column::Align::left},
                          {"TID", ""},
                          {"", "tid"},
                          {"PID", "pid"},
                          {"SCHED-IN", "switches"},
                          {"RUN TIME", "runtime_ns"},
                          {"MIN RUN", "min_run_ns"},
                          {"AVG RUN", "mean_run_ns"},
                          {"MAX RUN", "max_run_ns"},
                          {"STDDEV", "stddev_run_ns"},
                          {"MIGR", "migrations"}},
              .row_noun = "threads"};
  RuntimeSummary::Task total;
  for (const RuntimeSummary::Task& task : summary.threads) {
    const ThreadName& name = task.name;
    table.rows.push_back(
        {{name.comm ? Cell::text(*name.comm) : Cell(), Cell::text(name.marked(*name.tid)),
          Cell::count(name.tid), Cell::count(name.pid), Cell::count(task.switches),
          Cell::duration(task.runtime), Cell::duration(task.min), Cell::duration(task.mean),
          Cell::duration(task.max), Cell::duration(task.deviation), Cell::count(task.migrations)}});
    total.switches += task.switches;
    total.runtime += task.runtime;
    total.migrations += task.migrations;
  }
  const Cell blank = Cell::text("");
  table.totals = {Cell::text("total"),           blank, blank, blank, Cell::count(total.switches),
                  Cell::duration(total.runtime), blank, blank, blank, blank,
                  Cell::count(total.migrations)};
  return table;
}

std::vector<Cell> cpu_cells(Cell name, const RuntimeSummary::Processor& cpu) {
  const Nanos known = cpu.busy + cpu.idle;
  return {std::move(name),
          Cell::duration(cpu.busy),
          Cell::duration(cpu.idle),
          Cell::duration(cpu.unknown),
          known > 0_ns ? Cell::share(ratio(cpu.busy, known)) : Cell(),
          Cell::count(cpu.switches)};
}

Table cpu_table(const RuntimeSummary& summary) {
  Table table{.title = "CPUs",
              .columns = {{"CPU", "cpu"},
                          {"BUSY", "busy_ns"},
                          {"IDLE", "idle_ns"},
                          {"UNKNOWN", "unknown_ns"},
                          {"BUSY%", ""},
                          {"SWITCHES", "switches"}}};
  RuntimeSummary::Processor total;
  for (const RuntimeSummary::Processor& cpu : summary.cpus) {
    table.rows.push_back({cpu_cells(Cell::count(cpu.cpu), cpu)});
    total = {0, total.busy + cpu.busy, total.idle + cpu.idle, total.unknown + cpu.unknown,
             total.switches + cpu.switches};
  }
  table.totals = cpu_cells(Cell::text("total"), total);
  return table;
}

Json rows_json(const Table& table, std::optional<std::size_t> row_limit) {
  Json rows = Json::array();
  for (const Row& row :
       std::span(table.rows).first(std::min(table.rows.size(), row_limit.value_or(table.rows.size())))) {
    Json object = Json::object();
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      if (!table.columns[i].key.empty()) object.set(table.columns[i].key, row.cells[i].json());
    }
    rows.push(std::move(object));
  }
  return rows;
}

}  // namespace

RuntimeSummary::Processor& RuntimeAnalysis::processor(Cpu cpu) {
  while (cpu >= cpus_.size()) cpus_.push_back({.cpu = static_cast<Cpu>(cpus_.size())});
  return cpus_[cpu];
}

void RuntimeAnalysis::on_run(const Run& run) {
  if (!timeline_.shows(run.cpu)) return;
  const Nanos length = run.span.length();
  if (run.cpu != no_cpu) {
    RuntimeSummary::Processor& cpu = processor(run.cpu);
    if (!run.unknown) (run.thread != nullptr ? cpu.busy : cpu.idle) += length;
  }
  if (run.thread == nullptr) return;
  Sums& sums = sums_[*run.thread];
  RuntimeSummary::Task& task = sums.task;
  task.runtime += length;
  task.switches += run.switched_in ? 1 : 0;
  task.migrations += run.migrated ? 1 : 0;
  if (!run.switched_in || !run.end_state) return;
  task.min = std::min(length, task.min.value_or(length));
  task.max = std::max(length, task.max.value_or(length));
  const auto value = static_cast<double>(length.count());
  const double distance = value - sums.mean;
  sums.mean += distance / ++sums.whole_runs;
  sums.squares += distance * (value - sums.mean);
}

void RuntimeAnalysis::on_handover(const Handover& handover) { ++processor(handover.cpu).switches; }

RuntimeSummary RuntimeAnalysis::result() const {
  RuntimeSummary summary;
  for (const Thread* thread : timeline_.threads()) {
    const Sums* sums = sums_.find(*thread);
    if (!thread->selected || sums == nullptr || (sums->task.runtime == 0_ns && sums->task.switches == 0))
      continue;
    RuntimeSummary::Task task = sums->task;
    task.name = timeline_.name_of(thread);
    if (sums->whole_runs > 0) task.mean = Nanos(std::llround(sums->mean));
    if (sums->whole_runs > 1)
      task.deviation = Nanos(std::llround(std::sqrt(sums->squares / (sums->whole_runs - 1))));
    summary.threads.push_back(std::move(task));
  }
  std::stable_sort(summary.threads.begin(), summary.threads.end(),
                   [](const RuntimeSummary::Task& a, const RuntimeSummary::Task& b) {
                     return a.runtime != b.runtime ? a.runtime > b.runtime : a.name.tid < b.name.tid;
                   });
  for (RuntimeSummary::Processor cpu : cpus_) {
    cpu.unknown = timeline_.window().length() - cpu.busy - cpu.idle;
    if (timeline_.shows(cpu.cpu)) summary.cpus.push_back(cpu);
  }
  return summary;
}

Report render_runtime_summary(const RuntimeSummary& summary, Format format,
                              std::optional<std::size_t> row_limit) {
  Report report{.tables = {thread_table(summary), cpu_table(summary)}};
  if (format == Format::json) {
    report.json.set("threads", rows_json(report.tables[0], row_limit))
        .set("cpus", rows_json(report.tables[1], std::nullopt));
  }
  return report;
}

}  // namespace tsuite::sched
