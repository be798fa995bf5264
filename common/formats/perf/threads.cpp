#include "common/formats/perf/threads.hpp"

namespace tsuite::perf {
namespace {

/// 0 is the idle task, or a thread outside the recorder's namespace; -1 is one that has been released.
bool is_named(LocalTid id) { return raw(id) > 0; }

}  // namespace

Threads::Known& Threads::enter(LocalTid pid, LocalTid tid) {
  const auto [found, is_new] = known_.try_emplace(tid);
  Known& known = found.value();
  if (is_new || (known.pid != pid && is_named(pid))) {
    known.pid = is_named(pid) ? pid : LocalTid::none;
    known.told = false;
    known.alive = true;
    ++living_[pid];
  }
  return known;
}

Tid Threads::host_id(LocalTid tid) const {
  if (!info_.pid_namespace) return is_named(tid) ? Tid{raw(tid)} : Tid::none;
  const auto found = known_.find(tid);
  return found == known_.end() ? Tid::none : found->second.host;
}

NameId Threads::comm(LocalTid tid) const {
  const auto found = known_.find(tid);
  return found == known_.end() ? NameId::none : found->second.comm;
}

void Threads::tell(LocalTid tid, Known& known, bool with_comm) {
  const Tid host = host_id(tid);
  if (host == Tid::none) return;
  ThreadInfo info{.pid = host_id(known.pid), .parent = host_id(known.parent)};
  if (with_comm) info.comm = known.comm;
  if (info_.pid_namespace) {
    info.local_tid = tid;
    info.local_pid = known.pid;
    info.local_parent = known.parent;
  }
  batch_.add(no_cpu, host).payload = info;
  known.told = true;
}

void Threads::on_comm(LocalTid pid, LocalTid tid, NameId comm) {
  if (!is_named(tid)) return;
  Known& known = enter(pid, tid);
  if (known.told && known.comm == comm) return;
  known.comm = comm;
  tell(tid, known, true);
}

void Threads::on_fork(LocalTid pid, LocalTid tid, LocalTid parent_pid, LocalTid parent_tid, bool announced) {
  if (!is_named(tid)) return;
  Known creator;
  if (const auto found = known_.find(parent_tid); found != known_.end()) {
    found.value().newest_child = tid;
    creator = found->second;
  }
  // The records that perf makes up at the start, at time 0, follow the thread's own name.
  const bool made_up = batch_.now() == 0_ns;
  if (!made_up) known_.erase(tid);
  seen_[slot_of(tid)] = {};
  met_[static_cast<std::size_t>(raw(tid))] = false;
  Known& known = enter(pid, tid);
  known.parent = pid == parent_pid ? creator.parent : (is_named(parent_pid) ? parent_pid : LocalTid::none);
  if (!made_up) known.comm = creator.comm;
  if (made_up || !announced) tell(tid, known, true);
  if (!made_up) known.told = false;
}

void Threads::on_birth(LocalTid parent_tid, Tid child) {
  LocalTid tid{raw(child)};
  if (info_.pid_namespace) {
    const auto parent = known_.find(parent_tid);
    tid =
        parent == known_.end() ? LocalTid::none : std::exchange(parent.value().newest_child, LocalTid::none);
  }
  const auto found = known_.find(tid);
  if (found == known_.end() || found->second.told || !found->second.alive) return;
  found.value().host = child;
  tell(tid, found.value(), false);
}

bool Threads::on_exit(LocalTid pid, LocalTid tid) {
  const auto found = known_.find(tid);
  if (found == known_.end() || !std::exchange(found.value().alive, false)) return false;
  const auto process = living_.find(pid);
  if (process == living_.end() || --process.value() != 0) return false;
  living_.erase(process);
  return true;
}

Tid Threads::see(LocalTid pid, LocalTid tid, Tid host) {
  if (!is_named(tid)) {
    if (host != Tid::none) return host;
    return raw(tid) == 0 && !info_.pid_namespace ? Tid::idle : Tid::none;
  }
  Known& known = enter(pid, tid);
  if (info_.pid_namespace && host != Tid::none && known.host != host) {
    known.host = host;
    known.told = false;
  }
  if (info_.pid_namespace && known.host == Tid::none) known.host = placeholder_tid(tid);
  // A payload has a fresher name than any record.
  if (!known.told) tell(tid, known, host == Tid::none || info_.pid_namespace);
  seen_[slot_of(tid)] = {tid, pid, host};
  met_[static_cast<std::size_t>(raw(tid))] = true;
  return host_id(tid);
}

SwitchRecords::Departure SwitchRecords::depart(Tid tid, bool runnable) {
  Departure departure;
  if (const auto found = departures_.find(tid); found != departures_.end()) {
    departure = found->second;
    departures_.erase(found);
  }
  if (!departure.state) {
    departure.state = runnable || tid == Tid::idle ? TaskState::running : TaskState::blocked;
  }
  return departure;
}

void SwitchRecords::on_task_switch(const Record& record) {
  const Tid tid = threads_.see(record.pid(), record.tid());
  if (tid == Tid::none || tid == Tid::idle) return;
  Event& event = batch_.add(record.cpu(), tid);
  if (const SwitchRecord change = record.as_switch(); change.out) {
    const Departure departure = depart(tid, change.runnable);
    event.stack = departure.stack;
    event.payload = HalfSwitch{.in = false, .state = *departure.state};
  } else {
    event.payload = HalfSwitch{.in = true};
  }
}

void SwitchRecords::on_cpu_switch(const Record& record) {
  const auto [out, runnable, other_pid, other_tid, complete] = record.as_switch();
  const Cpu cpu = record.cpu();
  if (!complete || cpu == no_cpu) return;
  const Tid own = threads_.see(record.pid(), record.tid());
  // Each switch has two records. The second matters only if the first is missing.
  if (!out && on_cpu_[cpu] == own) return;
  const Tid other = threads_.see(other_pid, other_tid);
  const Tid next = out ? other : own;
  Tid previous = out ? own : other;
  const bool released = previous == Tid::none;
  if (released) previous = on_cpu_[cpu];
  if (next == Tid::none || previous == Tid::none) return;
  on_cpu_[cpu] = next;

  const Departure departure = depart(previous, runnable);
  Event& event = batch_.add(cpu, previous);
  event.stack = departure.stack;
  event.payload = Switch{.next = next,
                         .prev_comm = threads_.comm(out ? record.tid() : other_tid),
                         .next_comm = threads_.comm(out ? other_tid : record.tid()),
                         .prev_state = released ? TaskState::dead : *departure.state};
}

void SwitchRecords::on_exit(Cpu cpu, Tid tid) {
  if (tid != Tid::none) batch_.add(cpu, tid).payload = HalfSwitch{.in = false, .state = TaskState::dead};
}

}  // namespace tsuite::perf
