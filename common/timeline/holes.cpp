// What the model does when the trace is not intact. Time that a hole touches becomes unknown.
#include <algorithm>

#include "common/timeline/scheduler_model.hpp"

namespace tsuite {
namespace {

using Phase = Tracked::Phase;

/// Just after its switch-out, events may still name a thread.
constexpr Nanos longest_leaving = 1_ms;

/// During an exec by a thread other than the leader, the two swap ids before any event says so.
bool swapped_by_exec(const Tracked& expected, const Tracked* named) {
  if (named == nullptr || expected.pid == Tid::none || expected.pid != named->pid) return false;
  const auto left_as_leader = [](const Tracked& thread) {
    return thread.local_tid == thread.local_pid && (thread.exiting || thread.dead);
  };
  return left_as_leader(expected) || left_as_leader(*named);
}

}  // namespace

/// The switch names a leaving thread other than the one that the model has there. Afterwards that thread
/// is either running on this CPU, or unknown.
[[gnu::noinline]] Tracked* SchedulerModel::reconcile(Nanos now, Cpu cpu, Tid prev_tid) {
  has_whole_switches_ = true;
  counters_.broken_chains += std::erase(silent_cpus_, cpu);
  CpuState& state = cpus_[cpu];
  if (state.thread != nullptr && swapped_by_exec(*state.thread, threads_.find(prev_tid))) {
    exchange_ids(*state.thread, prev_tid);
    return state.thread;
  }
  Tracked* prev = prev_tid <= Tid::idle ? nullptr : &threads_.get(prev_tid);
  if (state.phase == CpuState::Phase::fresh && (prev == nullptr || (prev->assumed && prev->since == dawn))) {
    // This CPU's first switch: its occupant has been there all along.
    state.phase = CpuState::Phase::known;
    state.thread = prev;
    if (prev != nullptr) {
      prev->early_wakeup = prev->phase == Phase::runnable && prev->woken != dawn && prev->waker.cpu != cpu;
      prev->phase = Phase::running;
      prev->cpu = cpu;
    }
    return prev;
  }
  if (state.phase == CpuState::Phase::known && (concerns(state.thread, now) || concerns(prev, now))) {
    ++counters_.broken_chains;
  }
  if (state.phase == CpuState::Phase::known) {
    if (state.thread != nullptr) state.thread->missed_switch = true;
    if (prev != nullptr) prev->missed_switch = true;
  }
  if (prev != nullptr) prev->ran += Span{state.since, now}.within(reporter_.window).length();
  lose_cpu(cpu, state.since);
  if (prev != nullptr) lose_thread(*prev, prev->since);
  return prev;
}

/// Reports what led up to a switch-in that did not follow a clean delay.
[[gnu::noinline]] void SchedulerModel::arrive_after_doubt(Nanos now, Tracked& thread) {
  if (thread.phase == Phase::unborn) return;
  if (thread.phase == Phase::blocked && last_hole_end_ <= thread.since) {
    // The thread was off the CPU throughout, but no delay is invented for it.
    if (!thread.assumed && concerns(&thread, now) && silent_cpus_.empty()) ++counters_.missing_wakeups;
    reporter_.wait(thread, now, Reporter::Ending::ran);
    return;
  }
  const bool left_unseen = thread.phase == Phase::running && concerns(&thread, now);
  thread.missed_switch = thread.missed_switch || left_unseen;
  lose_thread(thread, thread.since);
  // perf stops tracing one CPU after another, and moves on. Only a further switch there shows a break.
  if (left_unseen && !thread.half_switches) silent_cpus_.push_back(thread.cpu);
  if (left_unseen && thread.half_switches) ++counters_.broken_chains;
  reporter_.gap(thread, {thread.since, now});
}

/// A thread that wakes another is running, though its switch-in is missing. Whoever follows the wakeup back
/// must not take the time before that for running too.
[[gnu::noinline]] void SchedulerModel::catch_up_with_waker(Nanos now, Tracked& thread, const Event& event) {
  const bool off_cpu = thread.phase == Phase::blocked || thread.phase == Phase::runnable;
  if (!(off_cpu || thread.phase == Phase::unknown) || thread.assumed || event.context != Context::task ||
      now - thread.since < longest_leaving)
    return;
  if (event.cpu < cpus_.size() && cpus_[event.cpu].phase == CpuState::Phase::known)
    thread.missed_switch = true;
  lose_thread(thread, thread.since);
  reporter_.gap(thread, {thread.since, now});
  thread.since = now;
}

/// Reports the thread's state up to `from`, and makes it unknown after. A delay is dropped whole, as a part
/// of one would pass for a short one.
[[gnu::noinline]] void SchedulerModel::lose_thread(Tracked& thread, Nanos from) {
  from = std::max(from, thread.since);
  switch (thread.phase) {
    case Phase::running:
      reporter_.run(reporter_.make_run(thread, from));
      if (thread.cpu < cpus_.size() && cpus_[thread.cpu].thread == &thread) {
        CpuState& cpu = cpus_[thread.cpu];
        cpu = {.phase = CpuState::Phase::unknown, .since = from, .hole_end = cpu.hole_end};
      }
      break;
    case Phase::runnable: from = thread.woken; [[fallthrough]];
    case Phase::blocked: reporter_.wait(thread, from, Reporter::Ending::at_wakeup); break;
    case Phase::unseen:
    case Phase::unborn: from = thread.since; break;
    case Phase::unknown:
    case Phase::ended: return;
  }
  thread.phase = Phase::unknown;
  thread.since = from;
  thread.assumed = thread.early_wakeup = thread.newborn = thread.rationed = false;
  thread.state = TaskState::blocked;
  thread.last_ran_on = no_cpu;
  thread.stack = StackId::none;
  thread.call = CallId::none;
}

void SchedulerModel::lose_cpu(Cpu cpu, Nanos from) {
  CpuState& state = cpus_[cpu];
  if (state.thread != nullptr) {
    lose_thread(*state.thread, from);
    return;
  }
  if (state.phase == CpuState::Phase::known && from > state.since) {
    reporter_.run(reporter_.make_vacancy(cpu, {state.since, from}, false));
    state.since = from;
  }
  state.phase = CpuState::Phase::unknown;
  state.tid = Tid::none;
}

void SchedulerModel::on_lost(Nanos now, Cpu cpu, Span hole) {
  const Nanos from = std::min(hole.begin, now);
  const Nanos until = std::max(hole.end, now);
  last_hole_end_ = std::max(last_hole_end_, until);
  if (cpu != no_cpu) cpu_state(cpu);
  for (std::size_t each = 0; each < cpus_.size(); ++each) {
    if (cpu != no_cpu && each != cpu) continue;
    lose_cpu(static_cast<Cpu>(each), from);
    cpus_[each].hole_end = std::max(cpus_[each].hole_end, until);
  }
  // Any thread that belongs to this CPU may have run in the hole. One that came from elsewhere gives itself
  // away later, by the CPU that its wakeup names.
  for (Tracked& thread : threads_.slots()) {
    if (thread.phase == Phase::unseen || (cpu != no_cpu && thread.cpu != cpu && thread.cpu != no_cpu))
      continue;
    lose_thread(thread, from);
  }
}

// An exec renames its thread after it has taken the leader's id, and well before it is traced.
void SchedulerModel::on_rename(const Event& event) {
  if (event.cpu >= cpus_.size()) return;
  Tracked* running = cpus_[event.cpu].thread;
  if (running != nullptr && running->tid != event.tid && swapped_by_exec(*running, threads_.find(event.tid)))
    exchange_ids(*running, event.tid);
}

}  // namespace tsuite
