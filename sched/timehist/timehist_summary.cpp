#include <algorithm>
#include <cmath>
#include <utility>

#include "common/timeline/folding.hpp"
#include "sched/timehist/timehist.hpp"

namespace tsuite::sched {
namespace {

Fields task_fields(const RuntimeSummary::Task& task) {
  return Fields()
      .add("comm", "THREAD", task.name.comm)
      .add("tid", "TID", Cell::tid(task.name))
      .add("pid", "PID", Cell::pid(task.name))
      .add("switches", "SCHED-IN", task.switches)
      .add("runtime_ns", "RUN TIME", task.runtime)
      .add("min_run_ns", "MIN RUN", task.min)
      .add("mean_run_ns", "AVG RUN", task.mean)
      .add("max_run_ns", "MAX RUN", task.max)
      .add("stddev_run_ns", "STDDEV", task.deviation)
      .add("migrations", "MIGR", task.migrations);
}

Fields usage_fields(const RuntimeSummary::Processor& cpu) {
  const Nanos known = cpu.busy + cpu.idle;
  return Fields()
      .add("busy_ns", "BUSY", cpu.busy)
      .add("idle_ns", "IDLE", cpu.idle)
      .add("unknown_ns", "UNKNOWN", cpu.unknown)
      .table_only("BUSY%", known > 0_ns ? Cell::share(ratio(cpu.busy, known)) : Cell())
      .add("switches", "SWITCHES", cpu.switches);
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

void RuntimeAnalysis::on_fold(const Folding& folding) {
  folding.merge(sums_, [](Sums& sums, const Sums& part) {
    RuntimeSummary::Task& task = sums.task;
    task.runtime += part.task.runtime;
    task.switches += part.task.switches;
    task.migrations += part.task.migrations;
    if (!part.task.min || !part.task.max) return;
    task.min = std::min(*part.task.min, task.min.value_or(*part.task.min));
    task.max = std::max(*part.task.max, task.max.value_or(*part.task.max));
    const double distance = part.mean - sums.mean;
    const double share = part.whole_runs / (sums.whole_runs + part.whole_runs);
    sums.squares += part.squares + distance * distance * sums.whole_runs * share;
    sums.mean += distance * share;
    sums.whole_runs += part.whole_runs;
  });
}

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

Report render_runtime_summary(const RuntimeSummary& summary, ReportStyle style) {
  Report report{.style = std::move(style)};
  RuntimeSummary::Task all;
  for (const RuntimeSummary::Task& task : summary.threads) {
    all.switches += task.switches;
    all.runtime += task.runtime;
    all.migrations += task.migrations;
  }
  report.list({.key = "threads",
               .title = "Runtime summary",
               .row_noun = "threads",
               .totals = Fields()
                             .add("switches", "SCHED-IN", all.switches)
                             .add("runtime_ns", "RUN TIME", all.runtime)
                             .add("migrations", "MIGR", all.migrations)},
              summary.threads, task_fields);
  RuntimeSummary::Processor total;
  for (const RuntimeSummary::Processor& cpu : summary.cpus)
    total = {0, total.busy + cpu.busy, total.idle + cpu.idle, total.unknown + cpu.unknown,
             total.switches + cpu.switches};
  report.list({.key = "cpus", .title = "CPUs", .totals = usage_fields(total)}, summary.cpus,
              [](const RuntimeSummary::Processor& cpu) {
                return Fields().add("cpu", "CPU", cpu.cpu).merge(usage_fields(cpu));
              });
  return report;
}

}  // namespace tsuite::sched
