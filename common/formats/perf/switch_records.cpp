#include "common/formats/perf/switch_records.hpp"

namespace tsuite::perf {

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
