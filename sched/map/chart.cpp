#include "sched/map/chart.hpp"

#include <utility>

#include "common/timeline/folding.hpp"
#include "sched/blame/occupancy.hpp"

namespace tsuite::sched {

ChartAnalysis::ChartAnalysis(const Timeline& timeline, TaskFilter filter, bool with_thread_lanes,
                             bool compact)
    : timeline_(timeline),
      filter_(std::move(filter)),
      with_thread_lanes_(with_thread_lanes),
      compact_(compact) {}

Chart::Task& ChartAnalysis::task_of(const Thread& thread) {
  if (thread.index >= chart_.tasks.size()) chart_.tasks.resize(thread.index + 1);
  return chart_.tasks[thread.index];
}

void ChartAnalysis::add(const Thread& thread, const ThreadStretch& stretch) {
  if (with_thread_lanes_) chart_.thread_lanes.add(thread.index, stretch);
}

void ChartAnalysis::on_run(const Run& run) {
  const Nanos length = run.span.length();
  if (run.thread != nullptr) add(*run.thread, {.span = run.span, .running = length});
  if (!timeline_.shows(run.cpu)) return;
  CpuStretch stretch{.span = run.span, .unknown = run.unknown ? length : 0_ns};
  if (run.thread != nullptr) {
    task_of(*run.thread).running += length;
    stretch.busy = length;
    stretch.top[0] = {run.thread->index, length};
  }
  if (run.cpu != no_cpu) chart_.cpu_lanes.add(run.cpu, stretch);
}

void ChartAnalysis::on_wait(const Wait& wait) {
  add(*wait.thread, {.span = wait.blocked, .blocked = wait.blocked.length()});
  add(*wait.thread, {.span = wait.queued, .runnable = wait.queued.length()});
  for_each_stay(wait, [&](const Stay& stay) {
    if (!timeline_.shows(stay.cpu)) return;
    task_of(*wait.thread).runnable += stay.span.length();
    chart_.queues.add(timeline_.window().begin, stay.cpu, stay.span);
  });
}

void ChartAnalysis::on_gap(const Gap& gap) { add(*gap.thread, {.span = gap.span}); }

void ChartAnalysis::on_window_end(Span window) {
  chart_.window = window;
  for (Cpu cpu = 0; cpu < static_cast<Cpu>(chart_.cpu_lanes.count()); ++cpu) {
    const std::span<const CpuStretch> lane = chart_.cpu_lanes[cpu];
    const bool used =
        std::any_of(lane.begin(), lane.end(), [](const CpuStretch& stretch) { return stretch.busy > 0_ns; });
    if (timeline_.shows(cpu) && (used || !compact_)) chart_.cpus.push_back(cpu);
  }
  for (const Thread* thread : timeline_.threads()) {
    Chart::Task& task = task_of(*thread);
    task.name = timeline_.name_of(thread);
    task.chosen = filter_.admits(thread, timeline_.catalog());
    chart_.narrowed = chart_.narrowed || (!task.chosen && thread->role != ThreadInfo::Role::tracer);
  }
}

// The lives of an heir's threads overlap, so it has no lane.
void ChartAnalysis::on_fold(const Folding& folding) {
  for (const Thread* thread : folding.threads()) {
    const Chart::Task part = std::exchange(task_of(*thread), {});
    Chart::Task& sum = task_of(folding.heir_of(*thread));
    sum.running += part.running;
    sum.runnable += part.runnable;
    chart_.thread_lanes.clear(thread->index);
  }
  chart_.cpu_lanes.change_each([&](CpuStretch& stretch) {
    CpuStretch occupants{.span = stretch.span, .top = std::exchange(stretch.top, {})};
    for (CpuStretch::Occupant& occupant : occupants.top) {
      if (const Thread* heir = folding.heir_at(occupant.thread)) occupant.thread = heir->index;
    }
    stretch.absorb(occupants);
  });
}

}  // namespace tsuite::sched
