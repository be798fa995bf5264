// The transitions of threads and CPUs. Its methods are spread over three files: scheduler_model.cpp for an
// intact trace, holes.cpp for lost events and broken chains, and open_intervals.cpp for the window's end.
#pragma once

#include <vector>

#include "common/timeline/reporter.hpp"
#include "common/timeline/thread_table.hpp"

namespace tsuite {

class SchedulerModel {
 public:
  /// Oddities of selected threads, inside the window.
  struct Counters {
    std::uint64_t broken_chains = 0;
    std::uint64_t missing_wakeups = 0;
  };

  SchedulerModel(const TraceInfo& info, ThreadTable& threads, Reporter& reporter);

  /// `next` is null for the idle task.
  void on_switch(Nanos now, const Event& event, const Switch& change, Tracked* next);
  void on_half_switch(Nanos now, const Event& event, const HalfSwitch& change);
  void on_wakeup(Nanos now, const Event& event, const Wakeup& wakeup);
  void on_migrate(Nanos now, const Event& event, const Migrate& move);
  void on_fork(Nanos now, const Event& event, const Fork& fork);
  void on_exec(Nanos now, const Event& event, const Exec& exec);
  void on_rename(const Event& event);
  void on_exit(Nanos now, const Event& event, const Exit& exit);
  void on_snapshot(const Event& event, const Snapshot& snapshot);
  void on_sleeper_stack(const Event& event, const SleeperStack& reading);
  void on_lost(Nanos now, Cpu cpu, Span hole);

  /// The thread that a traced event came from; null for the idle task and for none.
  Tracked* witness(const Event& event) {
    if (event.cpu < cpus_.size() && cpus_[event.cpu].tid == event.tid) return cpus_[event.cpu].thread;
    return unexpected_witness(event);
  }

  /// Reports every open interval as far as `end`, and changes nothing.
  void report_open_intervals(Nanos end);
  Run current_run(Cpu cpu, Nanos now) const;
  std::size_t cpu_count() const { return cpus_.size(); }
  const Counters& counters() const { return counters_; }

 private:
  CpuState& cpu_state(Cpu cpu) {
    if (cpu >= cpus_.size()) cpus_.resize(cpu + 1U);
    return cpus_[cpu];
  }
  Tracked* unexpected_witness(const Event& event);
  void leave(Nanos now, Tracked& thread, const Event& event, TaskState state);
  void arrive(Nanos now, Tracked& thread, Cpu cpu);
  void make_runnable(Tracked& thread, Nanos time, Cpu cpu);
  void announce_wakeup(const Tracked& thread);
  static void note_waker(Tracked& wakee, const Event& event, const Tracked* current);
  Tracked& sleeper(Tid tid);
  Tracked& give_birth(Nanos now, Tid tid);
  void end_life(Nanos now, Tracked& thread);
  void exchange_ids(Tracked& thread, Tid other_tid);

  // holes.cpp
  Tracked* reconcile(Nanos now, Cpu cpu, Tid prev_tid);
  void arrive_after_doubt(Nanos now, Tracked& thread);
  void catch_up_with_waker(Nanos now, Tracked& thread, const Event& event);
  void lose_thread(Tracked& thread, Nanos from);
  void lose_cpu(Cpu cpu, Nanos from);
  bool concerns(const Tracked* thread, Nanos time) const {
    return thread != nullptr && thread->selected && reporter_.inside(time);
  }
  bool hole_since(Cpu cpu, Nanos time) const { return cpu < cpus_.size() && cpus_[cpu].hole_end > time; }

  // open_intervals.cpp
  std::vector<Tid> presumed_occupants() const;
  void report_open_interval(const Tracked& thread, Nanos end, const std::vector<Tid>& occupants);

  const TraceInfo& info_;
  ThreadTable& threads_;
  Reporter& reporter_;
  std::vector<CpuState> cpus_;
  std::vector<Cpu> silent_cpus_;  // whose thread has turned up elsewhere, and which have not switched since
  Nanos last_hole_end_ = dawn;
  bool has_snapshots_ = false;
  bool has_wakings_ = false;
  bool has_births_ = false;
  bool has_whole_switches_ = false;
  Counters counters_;
};

}  // namespace tsuite
