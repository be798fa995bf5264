// How long each thread ran, and how long it waited for a CPU.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/base/hash_map.hpp"
#include "sched/blame/explanation.hpp"
#include "sched/latency/figures.hpp"
#include "sched/latency/outliers.hpp"

namespace tsuite::sched {

enum class Grouping : std::uint8_t { thread, process, comm, cpu, cgroup };
/// Numbers sort largest first, and names and ids in ascending order.
enum class SortKey : std::uint8_t {
  delay,
  wakeup,
  preempt,
  mean,
  p50,
  p99,
  max,
  runtime,
  switches,
  migrations,
  name,
  id
};

struct LatencySettings {
  Grouping grouping = Grouping::thread;
  std::vector<SortKey> order;  // ties go by delay, runtime, id and name
  bool blame = false;
  std::size_t outliers = 0;  // how many to keep
  Nanos over;
  /// Of threads, if no more will be shown: some of the rest may then be left out.
  std::optional<std::size_t> rows;
};

struct LatencyRow {
  /// A thread, or a process's leader. A group by name or by cgroup has only a `comm`.
  ThreadName name;
  Cpu cpu = no_cpu;  // of a group by CPU
  std::size_t threads = 1;
  Figures figures;
  std::optional<Explanation> blame;
};

struct LatencyReport {
  Span window;
  Grouping grouping = Grouping::thread;
  bool has_wakeups = true;
  bool has_blame = false;
  std::vector<LatencyRow> threads;
  std::size_t threads_left_out = 0;  // see LatencySettings::rows
  std::vector<LatencyRow> groups;    // empty with Grouping::thread
  Figures total;
  std::optional<OutlierList> outliers;
  std::vector<Warning> warnings;

  const std::vector<LatencyRow>& rows() const { return grouping == Grouping::thread ? threads : groups; }
};

class LatencyAnalysis : public Observer {
 public:
  LatencyAnalysis(const Timeline& timeline, LatencySettings settings);

  /// Of the window that has just ended.
  LatencyReport result() const;
  /// Starts afresh, for the next period.
  void clear();

  void on_run(const Run& run) override;
  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override;
  void on_handover(const Handover& handover) override;
  void on_event(const Event& event, const Thread* thread) override;
  void on_window_end(Span window) override;
  void prefetch(std::span<const Thread* const> arriving,
                std::span<const Thread* const> leaving) const override;
  Dead dead_threads() const override { return Dead::folded; }
  void spare(std::vector<const Thread*>& threads) const override;
  void on_fold(const Folding& folding) override;

 private:
  template <typename Interval>
  void count(const Interval& interval);
  std::vector<const Thread*> reported_threads() const;
  std::vector<const Thread*> contenders(const std::vector<const Thread*>& threads) const;
  LatencyRow row_of(ThreadName name, const std::vector<const Thread*>& threads, const Leaders& leaders) const;
  std::vector<LatencyRow> group_rows(const std::vector<const Thread*>& threads, const Leaders& leaders) const;
  std::vector<LatencyRow> cpu_rows(const std::vector<const Thread*>& threads) const;
  std::vector<Warning> doubts(const LatencyReport& report) const;

  const Timeline& timeline_;
  LatencySettings settings_;
  bool every_cpu_;
  Span window_;
  PerThread<Figures> figures_;
  PerThread<HashMap<Cpu, Figures>> figures_by_cpu_;
  HashMap<Cpu, std::size_t> folded_by_cpu_;  // how many of the folded threads were active on each
  std::unique_ptr<Blame> blame_;
  std::unique_ptr<Outliers> outliers_;
};

}  // namespace tsuite::sched
