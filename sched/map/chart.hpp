// The whole trace at a glance: what `sched map` draws as a timeline and as a picture.
#pragma once

#include <string>
#include <vector>

#include "common/render/report/output.hpp"
#include "sched/blame/explanation.hpp"
#include "sched/map/lanes.hpp"
#include "sched/map/task_filter.hpp"

namespace tsuite::sched {

struct Chart {
  struct Task {
    ThreadName name;
    bool chosen = false;  // the filter admits it
    Nanos running;
    Nanos runnable;
  };
  Span window;
  std::vector<Cpu> cpus;
  std::vector<Task> tasks;  // by thread index
  bool narrowed = false;    // the filter leaves out some that ran
  Lanes<CpuStretch> cpu_lanes{200'000};
  Lanes<ThreadStretch> thread_lanes{400'000};  // by thread index
  QueueDepths queues;
};

class ChartAnalysis : public Observer {
 public:
  /// With `compact`, CPUs that never ran a thread are left out.
  ChartAnalysis(const Timeline& timeline, TaskFilter filter, bool with_thread_lanes, bool compact = false);

  /// Complete after on_window_end.
  const Chart& result() const { return chart_; }

  void on_run(const Run& run) override;
  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override;
  void on_window_end(Span window) override;
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

 private:
  Chart::Task& task_of(const Thread& thread);
  void add(const Thread& thread, const ThreadStretch& stretch);

  const Timeline& timeline_;
  TaskFilter filter_;
  bool with_thread_lanes_;
  bool compact_;
  Chart chart_;
};

struct TimelineView {
  TableStyle style;  // with more CPUs than `max_rows`, neighbours share a row
  std::vector<std::uint32_t> coloured_pids;
  std::vector<std::uint32_t> coloured_cpus;
};

/// A row for each CPU, with time running across.
std::string render_timeline(const Chart& chart, const TimelineView& view);
/// The same cells, as rows for CSV and JSON.
void stream_timeline(const Chart& chart, Output& output);
/// `notes`, such as the trace's warnings, go under the heading.
std::string render_chart_svg(const Chart& chart, const std::vector<std::string>& notes);

}  // namespace tsuite::sched
