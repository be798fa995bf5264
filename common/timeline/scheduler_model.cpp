#include "common/timeline/scheduler_model.hpp"

namespace tsuite {
namespace {

using Phase = Tracked::Phase;

/// A wakeup can overtake only a thread that is already on its way to sleep.
constexpr Nanos longest_overtaking = 10_ms;

}  // namespace

SchedulerModel::SchedulerModel(const TraceInfo& info, ThreadTable& threads, Reporter& reporter)
    : info_(info), threads_(threads), reporter_(reporter) {}

void SchedulerModel::on_switch(Nanos now, const Event& event, const Switch& change, Tracked* next) {
  CpuState& cpu = cpu_state(event.cpu);
  Tracked* prev = cpu.tid == event.tid ? cpu.thread : reconcile(now, event.cpu, event.tid);
  if (cpu.thread == nullptr) {
    reporter_.run(reporter_.make_vacancy(event.cpu, {cpu.since, now}, cpu.phase != CpuState::Phase::known));
  }
  if (prev != nullptr) {
    threads_.rename(*prev, change.prev_comm);
    if (change.prev_priority != no_priority) prev->priority = change.prev_priority;
    leave(now, *prev, event, change.prev_state);
  }
  cpu.phase = CpuState::Phase::known;
  cpu.tid = Tid::idle;
  cpu.thread = nullptr;
  cpu.since = now;
  if (next != nullptr && !next->dead) {
    threads_.rename(*next, change.next_comm);
    if (change.next_priority != no_priority) next->priority = change.next_priority;
    arrive(now, *next, event.cpu);
    cpu.tid = next->tid;
    cpu.thread = next;
  }
  if (!reporter_.inside(now)) return;
  const Handover handover{now, event.cpu, prev, next, change.prev_state};
  for (Observer* observer : reporter_.observers) observer->on_handover(handover);
}

void SchedulerModel::on_half_switch(Nanos now, const Event& event, const HalfSwitch& change) {
  if (event.tid <= Tid::idle) return;
  Tracked& thread = threads_.get(event.tid);
  if (!thread.half_switches && !thread.assumed && thread.phase != Phase::unborn) lose_thread(thread, now);
  thread.half_switches = true;
  if (change.in) {
    arrive(now, thread, event.cpu);
    return;
  }
  if (thread.assumed) {
    thread.phase = Phase::running;
    thread.cpu = event.cpu;
  } else if (thread.phase != Phase::running) {
    if (thread.phase != Phase::unknown && concerns(&thread, now)) ++counters_.broken_chains;
    thread.missed_switch = true;
    lose_thread(thread, thread.since);
  }
  leave(now, thread, event, change.state);
}

void SchedulerModel::leave(Nanos now, Tracked& thread, const Event& event, TaskState state) {
  if (thread.phase == Phase::running) {
    Run run = reporter_.make_run(thread, now);
    if (reporter_.inside(now)) {
      run.end_state = state;
      run.end_stack = event.stack;
    }
    thread.ran += run.span.length();
    reporter_.run(run);
  } else {
    reporter_.gap(thread, {thread.since, now});
  }
  thread.assumed = thread.newborn = thread.open_begin = false;
  thread.since = now;
  thread.state = state;
  thread.cpu = thread.last_ran_on = event.cpu;
  thread.stack = event.stack;
  thread.call = event.call;
  thread.rationed = event.rationed;
  thread.borrowed = thread.read_later = false;
  if (is_final(state)) {
    thread.phase = Phase::ended;
    thread.dead = true;
  } else if (is_runnable(state)) {
    thread.waker = {};
    thread.waker_rationed = false;
    make_runnable(thread, now, event.cpu);
  } else {
    thread.phase = Phase::blocked;
    thread.early_wakeup = thread.early_wakeup && now - thread.woken < longest_overtaking;
  }
}

void SchedulerModel::arrive(Nanos now, Tracked& thread, Cpu cpu) {
  if (thread.phase == Phase::blocked && thread.early_wakeup) {
    make_runnable(thread, thread.since, cpu);
    announce_wakeup(thread);
  }
  if (thread.phase == Phase::runnable && !hole_since(cpu, thread.woken)) {
    // Without sched_migrate_task, a wakeup names only the CPU that the thread last ran on.
    if (!thread.queues.moved() && !is_runnable(thread.state)) thread.queues.correct(cpu);
    thread.cpu = cpu;
    reporter_.delay(thread, now);
  } else {
    arrive_after_doubt(now, thread);
  }
  thread.phase = Phase::running;
  thread.assumed = thread.early_wakeup = false;
  thread.since = now;
  thread.cpu = cpu;
  thread.switched_in = true;
  thread.migrated = thread.last_ran_on != no_cpu && cpu != no_cpu && thread.last_ran_on != cpu;
}

void SchedulerModel::make_runnable(Tracked& thread, Nanos time, Cpu cpu) {
  thread.phase = Phase::runnable;
  thread.early_wakeup = false;
  thread.woken = time;
  thread.cpu = cpu;
  thread.queues.begin(time, cpu);
}

void SchedulerModel::announce_wakeup(const Tracked& thread) {
  if (!reporter_.inside(thread.woken)) return;
  for (Observer* observer : reporter_.observers) observer->on_wakeup(thread.woken, thread, thread.waker);
}

void SchedulerModel::note_waker(Tracked& wakee, const Event& event, const Tracked* current) {
  // The idle task wakes nobody of its own accord, even in a trace that lacks the interrupt flags.
  const bool interrupt = event.context != Context::task || event.tid == Tid::idle;
  Waker& waker = wakee.waker;
  waker.thread = interrupt ? nullptr : current;
  waker.kind = waker.thread != nullptr ? Waker::Kind::thread : Waker::Kind::unknown;
  if (interrupt) waker.kind = Waker::Kind::interrupt;
  waker.under = event.context == Context::softirq ? current : nullptr;
  waker.context = event.context;
  waker.cpu = event.cpu;
  waker.stack = event.stack;
  waker.call = interrupt ? CallId::none : event.call;
  wakee.waker_rationed = event.rationed;
}

void SchedulerModel::on_wakeup(Nanos now, const Event& event, const Wakeup& wakeup) {
  Tracked* current = witness(event);
  if (wakeup.wakee <= Tid::idle) return;
  if (current != nullptr && current->phase != Phase::running) [[unlikely]]
    catch_up_with_waker(now, *current, event);
  const bool created = wakeup.phase == Wakeup::Phase::created;
  const bool enqueued = wakeup.phase == Wakeup::Phase::enqueued;
  has_wakings_ = has_wakings_ || wakeup.phase == Wakeup::Phase::waking;
  Tracked& thread = created ? give_birth(now, wakeup.wakee) : sleeper(wakeup.wakee);
  threads_.rename(thread, wakeup.comm);
  if (wakeup.priority != no_priority) thread.priority = wakeup.priority;
  const Cpu target = wakeup.target == no_cpu ? thread.cpu : wakeup.target;

  if (thread.phase == Phase::running) {
    // A wakeup that is complete before the switch-out, or comes from the thread's own CPU, kept it running.
    thread.early_wakeup = !(enqueued && thread.early_wakeup) && event.cpu != thread.cpu;
    thread.woken = now;
    note_waker(thread, event, current);
    return;
  }
  if (thread.phase == Phase::runnable) {
    if (enqueued && target != thread.cpu && !thread.queues.moved())
      thread.queues.correct(thread.cpu = target);
    return;
  }
  if (thread.phase == Phase::blocked && thread.early_wakeup && enqueued && has_wakings_) {
    make_runnable(thread, thread.since, target);
    announce_wakeup(thread);
    return;
  }

  if (thread.phase == Phase::unborn) {
    thread.since = now;
    thread.newborn = true;
  } else if (thread.phase == Phase::unknown || hole_since(target, thread.since) ||
             (thread.phase == Phase::unseen && !thread.assumed)) {
    lose_thread(thread, thread.since);
    reporter_.gap(thread, {thread.since, now});
    thread.since = now;
    thread.open_begin = true;
  }
  note_waker(thread, event, current);
  make_runnable(thread, now, target);
  announce_wakeup(thread);
}

void SchedulerModel::on_migrate(Nanos now, const Event& event, const Migrate& move) {
  witness(event);
  if (move.moved <= Tid::idle || move.to == no_cpu) return;
  Tracked& thread = threads_.get(move.moved);
  threads_.rename(thread, move.comm);
  if (thread.phase != Phase::running) thread.cpu = move.to;
  if (thread.phase == Phase::runnable) thread.queues.move(now, move.to);
  if (!reporter_.inside(now)) return;
  for (Observer* observer : reporter_.observers) observer->on_migrate(now, thread, move.from, move.to);
}

/// On a real-time kernel an exiting thread can sleep on a lock when it already counts as dead. Where births
/// are traced, a dead thread's wakeup can mean nothing else.
Tracked& SchedulerModel::sleeper(Tid tid) {
  Tracked* thread = threads_.find(tid);
  if (thread != nullptr && !thread->dead) return *thread;
  if (thread == nullptr || !has_births_ || !is_final(thread->state) || last_hole_end_ > thread->since) {
    return threads_.get(tid);
  }
  thread->dead = false;
  thread->phase = Phase::blocked;
  thread->state = TaskState::uninterruptible;
  return *thread;
}

[[gnu::noinline]] Tracked& SchedulerModel::give_birth(Nanos now, Tid tid) {
  has_births_ = true;
  Tracked* earlier = threads_.find(tid);
  if (earlier != nullptr && earlier->phase != Phase::unseen && earlier->phase != Phase::unborn) {
    end_life(now, *earlier);
  }
  Tracked& thread = threads_.get(tid);
  thread.phase = Phase::unborn;
  thread.assumed = false;
  thread.born = thread.since = now;
  return thread;
}

/// For a thread whose last switch is not in the trace.
void SchedulerModel::end_life(Nanos now, Tracked& thread) {
  if (thread.dead) return;
  lose_thread(thread, thread.since);
  reporter_.gap(thread, {thread.since, now});
  thread.phase = Phase::ended;
  thread.dead = true;
  thread.since = now;
}

void SchedulerModel::on_fork(Nanos now, const Event& event, const Fork& fork) {
  Tracked* parent = witness(event);
  if (fork.child <= Tid::idle || fork.child == event.tid) return;
  if (parent != nullptr) parent->newest_child = fork.child;
  Tracked& child = give_birth(now, fork.child);
  threads_.rename(child, fork.comm);
  threads_.inherit(child, parent, fork.kind);
}

void SchedulerModel::on_exec(Nanos now, const Event& event, const Exec& exec) {
  if (event.tid <= Tid::idle) return;
  Tracked* old = exec.old_tid == event.tid ? nullptr : threads_.find(exec.old_tid);
  if (old != nullptr && !old->dead && !old->exiting) {
    if (Tracked* leader = threads_.find(event.tid); leader != nullptr && leader->phase != Phase::running) {
      end_life(now, *leader);
    }
    exchange_ids(*old, event.tid);
  }
  if (Tracked* thread = witness(event)) threads_.on_exec(*thread);
}

void SchedulerModel::exchange_ids(Tracked& thread, Tid other_tid) {
  const Tracked* other = threads_.find(other_tid);
  threads_.exchange_ids(thread, other_tid);
  for (const Tracked* each : {static_cast<const Tracked*>(&thread), other}) {
    if (each != nullptr && each->cpu < cpus_.size() && cpus_[each->cpu].thread == each) {
      cpus_[each->cpu].tid = each->tid;
    }
  }
}

void SchedulerModel::on_exit(Nanos now, const Event& event, const Exit& exit) {
  Tracked* thread = witness(event);
  if (thread == nullptr || thread->dead) return;
  threads_.rename(*thread, exit.comm);
  thread->exiting = true;
  // Per-task events detach before the last switch.
  if (thread->half_switches) on_half_switch(now, event, {.in = false, .state = TaskState::dead});
  if (info_.marked_window && !info_.features.has(Feature::switches)) end_life(now, *thread);
}

void SchedulerModel::on_snapshot(const Event& event, const Snapshot& snapshot) {
  has_snapshots_ = true;
  Tracked* known = threads_.find(event.tid);
  if (event.tid <= Tid::idle || (known != nullptr && known->phase != Phase::unseen)) return;
  Tracked& thread = threads_.get(event.tid);
  thread.state = snapshot.state;
  thread.cpu = snapshot.cpu;
  if (snapshot.priority != no_priority) thread.priority = snapshot.priority;
  if (is_final(snapshot.state)) {
    thread.phase = Phase::ended;
    thread.dead = true;
  } else if (is_runnable(snapshot.state)) {
    make_runnable(thread, thread.since, snapshot.cpu);
  } else {
    thread.phase = Phase::blocked;
    thread.last_ran_on = snapshot.cpu;
  }
}

void SchedulerModel::on_sleeper_stack(const Event& event, const SleeperStack& reading) {
  Tracked* thread = threads_.find(event.tid);
  if (thread == nullptr || thread->since > reading.since) return;
  // One that took no time was not read from the thread: it corrects the stack that the wait has.
  const bool corrects = reading.since == event.time;
  if (!corrects && thread->stack != StackId::none && (!thread->borrowed || reading.borrowed)) return;
  if (thread->phase != Phase::blocked && thread->phase != Phase::runnable) return;
  thread->stack = event.stack;
  thread->call = event.call;
  thread->borrowed = reading.borrowed;
  thread->read_later = thread->read_later || !corrects;
}

[[gnu::noinline]] Tracked* SchedulerModel::unexpected_witness(const Event& event) {
  // This breaks no chain: between sched_switch and the switch itself, events still name the old thread.
  if (event.cpu != no_cpu && event.tid != Tid::none) {
    CpuState& cpu = cpu_state(event.cpu);
    if (cpu.sighted != Tid::none && cpu.sighted != event.tid) cpu.sighted_several = true;
    cpu.sighted = event.tid;
  }
  if (event.tid <= Tid::idle) return nullptr;
  Tracked* thread = threads_.find(event.tid);
  return thread != nullptr ? thread : &threads_.get(event.tid);
}

}  // namespace tsuite
