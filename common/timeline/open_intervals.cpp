// The intervals that are still open when the window ends, such as those of CPUs that never switched.
#include <algorithm>

#include "common/timeline/scheduler_model.hpp"

namespace tsuite {
namespace {

using Phase = Tracked::Phase;

/// /proc said "R", which is either running or waiting to, and no event has said which.
bool found_runnable(const Tracked& thread) {
  return thread.phase == Phase::runnable && thread.assumed && thread.woken == dawn;
}

}  // namespace

/// For each CPU that has not switched, who must have had it; `none` for the others and where it cannot be
/// told.
std::vector<Tid> SchedulerModel::presumed_occupants() const {
  std::vector<Tid> occupants(cpus_.size(), has_snapshots_ ? Tid::idle : Tid::none);
  for (const Tracked& thread : threads_.slots()) {
    if (!found_runnable(thread) || thread.cpu >= cpus_.size()) continue;
    occupants[thread.cpu] = occupants[thread.cpu] == Tid::idle ? thread.tid : Tid::none;
  }
  // Only a trace of every switch makes the lack of one mean anything.
  const bool sees_switches = has_whole_switches_ || (has_snapshots_ && info_.features.has(Feature::wakeups));
  for (std::size_t cpu = 0; cpu < cpus_.size(); ++cpu) {
    const CpuState& state = cpus_[cpu];
    // In a PID namespace, a thread that never switched is known to events and to /proc by different ids.
    const bool unbound = info_.pid_namespace && occupants[cpu] > Tid::idle;
    if (state.sighted != Tid::none && !unbound) occupants[cpu] = state.sighted;
    const Tracked* thread = threads_.find(occupants[cpu]);
    const bool seen_elsewhere =
        thread != nullptr && !(thread->assumed && thread->since == dawn && !thread->dead);
    const bool claimed = thread != nullptr && std::count(occupants.begin(), occupants.end(), thread->tid) > 1;
    if (!sees_switches || state.phase != CpuState::Phase::fresh || state.sighted_several || seen_elsewhere ||
        claimed) {
      occupants[cpu] = Tid::none;
    }
  }
  return occupants;
}

void SchedulerModel::report_open_interval(const Tracked& thread, Nanos end,
                                          const std::vector<Tid>& occupants) {
  switch (thread.phase) {
    case Phase::running:
      if (thread.half_switches) reporter_.run(reporter_.make_run(thread, end));
      break;
    case Phase::runnable: {
      // On a CPU that cannot be seen, it may well have run.
      const bool visible =
          thread.half_switches ||
          (thread.cpu < cpus_.size() && !hole_since(thread.cpu, thread.woken) &&
           (cpus_[thread.cpu].phase == CpuState::Phase::known || occupants[thread.cpu] != Tid::none));
      reporter_.wait(thread, end, visible ? Reporter::Ending::open : Reporter::Ending::at_wakeup);
      if (!visible) reporter_.gap(thread, {thread.woken, end});
      break;
    }
    case Phase::blocked: reporter_.wait(thread, end, Reporter::Ending::open); break;
    case Phase::unseen:
      if (thread.since == dawn) reporter_.gap(thread, {dawn, end});
      break;
    case Phase::unknown: reporter_.gap(thread, {thread.since, end}); break;
    case Phase::unborn:
    case Phase::ended: break;
  }
}

void SchedulerModel::report_open_intervals(Nanos end) {
  if (info_.cpus > 0) cpu_state(static_cast<Cpu>(info_.cpus - 1));
  const std::vector<Tid> occupants = presumed_occupants();
  std::vector<bool> reported(threads_.slots().size());
  // CPUs go first, so that whoever explains a delay has heard of all that ran during it.
  for (std::size_t index = 0; index < cpus_.size(); ++index) {
    const auto cpu = static_cast<Cpu>(index);
    Run run = current_run(cpu, end);
    if (cpus_[cpu].phase == CpuState::Phase::fresh) {
      const Tracked* thread = threads_.find(occupants[cpu]);
      run.unknown = occupants[cpu] == Tid::none;
      run.thread = thread;
      run.priority = thread == nullptr ? no_priority : thread->priority;
      if (thread != nullptr) reported[thread->index] = true;
    }
    reporter_.run(run);
  }
  for (const Tracked& thread : threads_.slots()) {
    if (!reported[thread.index]) report_open_interval(thread, end, occupants);
  }
}

Run SchedulerModel::current_run(Cpu cpu, Nanos now) const {
  if (cpu >= cpus_.size()) return reporter_.make_vacancy(cpu, {dawn, now}, true);
  const CpuState& state = cpus_[cpu];
  if (state.thread != nullptr) return reporter_.make_run(*state.thread, now);
  Run run = reporter_.make_vacancy(cpu, {state.since, now}, state.phase != CpuState::Phase::known);
  if (state.phase == CpuState::Phase::fresh && state.sighted != Tid::none && !state.sighted_several) {
    run.thread = threads_.find(state.sighted);
    run.unknown = false;
  }
  return run;
}

}  // namespace tsuite
