// Adds up each thread's time off the CPU, and perhaps on it, by stack.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/timeline.hpp"
#include "tasks/task_waits.hpp"

namespace tsuite::offcpu {

class StateSet {
 public:
  /// Letters as ps shows them ("D", "S,D"), or offcputime's mask ("2", "0x3"; 0 is runnable).
  static std::optional<StateSet> parse(std::string_view text);

  bool has(TaskState state) const { return (bits_ >> raw(state) & 1U) != 0; }

 private:
  void add(TaskState state);
  bool add_letter(char letter);
  bool add_mask(std::uint32_t mask);

  std::uint32_t bits_ = 0;
};

/// Chooses waits by their length and by the state in which they began.
struct WaitFilter {
  /// Both bounds are inclusive, and apply to the time from switch-out to switch-in.
  Nanos shortest;
  Nanos longest = Nanos::max();
  std::optional<StateSet> states;

  bool admits_all() const { return shortest == 0_ns && longest == Nanos::max() && !states; }
  bool admits(TaskState state, Nanos length) const {
    return shortest <= length && length <= longest && (!states || states->has(state));
  }
};

struct StackSettings {
  enum class Threads : std::uint8_t { all, user, kernel };
  Threads threads = Threads::all;
  WaitFilter filter;
  bool wakers = false;
  /// Account for the rest of each thread's life too: running time, holes and the waits that the filter drops.
  bool wall = false;
};

struct Times {
  Nanos blocked;
  Nanos run_queue;  // after a wakeup
  Nanos preempted;
  Nanos running;
  Nanos unknown;
  Nanos estimated;  // the part of the first three whose stack is that of a like wait
  std::uint64_t waits = 0;

  Nanos off_cpu() const { return blocked + run_queue + preempted; }
  Nanos total() const { return off_cpu() + running + unknown; }
  Times& operator+=(const Times& other);
};

/// Where a thread spent time.
struct Site {
  enum class Origin : std::uint8_t { wait, birth, filtered_wait, run, hole };
  enum class WokenBy : std::uint8_t { not_asked, thread, interrupt, softirq, nobody, unknown };
  const Thread* thread = nullptr;
  const Thread* waker = nullptr;
  StackId stack = StackId::none;
  StackId waker_stack = StackId::none;
  Origin origin = Origin::wait;
  WokenBy woken_by = WokenBy::not_asked;

  bool operator==(const Site&) const = default;
  std::size_t hash() const {
    return hash_of(std::uint64_t{thread->index} << 32U | raw(stack),
                   std::uint64_t{waker == nullptr ? 0 : waker->index} << 32U | raw(waker_stack));
  }
};

struct SiteTimes {
  Site site;
  Times times;
};

struct ThreadTimes {
  const Thread* thread = nullptr;
  Times times;  // `running` and `unknown` are filled in even without StackSettings::wall
};

struct StackTimes {
  std::vector<SiteTimes> sites;        // of the threads below
  std::vector<ThreadTimes> threads;    // the most time off the CPU first
  Nanos waker_estimated;               // blocked time whose waker's stack is that of a like wakeup
  Nanos stateless;                     // left out, as the filter needs a state that the trace does not give
  std::uint64_t roleless_threads = 0;  // left out, as the trace does not tell whether they are the kernel's
  tasks::TaskTimes tasks;  // none under a filter, as a sample tells neither a wait's length nor a state
};

/// Whether the trace gives the time at each stack in place of the waits, as `perf record --off-cpu` does.
inline bool has_only_totals(const TraceInfo& info) {
  return info.features.has(Feature::off_cpu_totals) && !info.features.has(Feature::switches);
}

class StackTimesAnalysis : public Observer {
 public:
  StackTimesAnalysis(const Timeline& timeline, const StackSettings& settings)
      : timeline_(timeline), settings_(settings) {}

  void on_run(const Run& run) override;
  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override;
  void on_event(const Event& event, const Thread* thread) override;

  StackTimes result() const;
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

 private:
  struct Totals {
    Nanos running;
    Nanos unknown;
    Nanos stateless;
    Nanos waker_estimated;
  };
  struct Sampled {
    Site site;
    double weight = 0;
  };

  void add_total(const Event& event, const Thread& thread, std::uint64_t nanoseconds);
  Sampled& sampled_at(const Site& site);
  Times& times_at(const Site& site);
  PerThread<ThreadInfo::Role> guess_roles() const;
  void add_rest_of_life(const Thread& thread, const std::vector<Sampled>& samples,
                        std::vector<SiteTimes>& sites) const;

  const Timeline& timeline_;
  StackSettings settings_;
  // Vectors keep the order of first appearance, which makes the result the same in every run.
  std::vector<SiteTimes> sites_;
  HashMap<Site, std::size_t> site_indices_;
  std::vector<Sampled> samples_;
  HashMap<Site, std::size_t> sample_indices_;
  std::optional<NameId> counter_;  // of several, only the first is used
  PerThread<Totals> totals_;
  Nanos given_as_totals_;
  tasks::TaskWaits tasks_{timeline_};
};

}  // namespace tsuite::offcpu
