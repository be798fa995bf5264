// `sched timehist`: a row each time a thread leaves a CPU, and a summary.
#pragma once

#include <optional>
#include <vector>

#include "common/render/report/output.hpp"
#include "sched/blame/explanation.hpp"

namespace tsuite::sched {

struct TimehistSettings {
  bool wakeups = false;
  bool migrations = false;
  bool next = false;
  bool state = false;
  bool idle = false;          // rows for idle stretches too
  std::size_t max_stack = 5;  // frames in a table; 0 for no stacks
};

/// Writes each row as it happens.
class TimehistRows : public Observer {
 public:
  TimehistRows(const Timeline& timeline, const TimehistSettings& settings, Output& output);

  void on_run(const Run& run) override;
  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override;
  void on_handover(const Handover& handover) override;
  void on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) override;
  void on_migrate(Nanos time, const Thread& thread, Cpu from, Cpu to) override;
  void on_window_end(Span window) override;
  Dead dead_threads() const override { return Dead::forgotten; }
  void on_fold(const Folding& folding) override;

 private:
  /// A duration that is not known, known, or known to be at least this.
  struct Measure {
    std::optional<Nanos> time;
    bool at_least = false;

    /// CSV and JSON have only exact times.
    Cell cell() const {
      return at_least ? Cell().shown_as(Cell::duration(time, true).display()) : Cell(time);
    }
  };
  /// What came before a thread's present run.
  struct LastWait {
    Measure wait;
    Measure delay;
  };
  struct Entry {
    std::string_view event;  // "switch", "wakeup" or "migration"
    Nanos time;
    Cpu cpu = no_cpu;
    const Thread* thread = nullptr;  // the one that left, woke up or moved
    ThreadName other;                // the next, or the waker
    LastWait before;
    Measure run;
    std::optional<TaskState> state;
    Cpu to = no_cpu;
    StackId stack = StackId::none;
  };

  Entry entry_of(const Run& run);
  void write_unclaimed();
  void write(const Entry& entry);
  std::vector<std::string> stack_lines(StackId stack) const;
  const Fields& fields_of(const Entry& entry);

  const Timeline& timeline_;
  TimehistSettings settings_;
  Output& output_;
  Fields row_;
  RowStream rows_;
  PerThread<LastWait> last_waits_;
  std::optional<Run> last_run_;  // it waits for its Handover, which names the next thread
  std::size_t written_ = 0;
};

struct RuntimeSummary {
  struct Task {
    ThreadName name;
    std::uint64_t switches = 0;
    std::uint64_t migrations = 0;
    Nanos runtime;
    /// These four are of the runs with both ends in the trace.
    std::optional<Nanos> min;
    std::optional<Nanos> mean;
    std::optional<Nanos> max;
    std::optional<Nanos> deviation;
  };
  struct Processor {
    Cpu cpu = 0;
    Nanos busy;
    Nanos idle;
    Nanos unknown;
    std::uint64_t switches = 0;
  };
  std::vector<Task> threads;  // longest runtime first
  std::vector<Processor> cpus;
};

class RuntimeAnalysis : public Observer {
 public:
  explicit RuntimeAnalysis(const Timeline& timeline) : timeline_(timeline) {}
  RuntimeSummary result() const;

  void on_run(const Run& run) override;
  void on_handover(const Handover& handover) override;
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

 private:
  struct Sums {
    RuntimeSummary::Task task;
    double whole_runs = 0;
    double mean = 0;
    double squares = 0;  // of the distances from the mean
  };
  RuntimeSummary::Processor& processor(Cpu cpu);

  const Timeline& timeline_;
  PerThread<Sums> sums_;
  std::vector<RuntimeSummary::Processor> cpus_;
};

Report render_runtime_summary(const RuntimeSummary& summary, ReportStyle style);

}  // namespace tsuite::sched
