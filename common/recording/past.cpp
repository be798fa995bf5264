#include "common/recording/past.hpp"

#include <algorithm>
#include <set>

namespace tsuite::recording {
namespace {

/// The timeline forgets dead threads at the end of each period.
constexpr Nanos forgetting_period = 5_s;

}  // namespace

Past::Past(const TraceInfo& info, const Catalog& catalog, NameId sighting)
    : info_(info),
      sighting_(sighting),
      timeline_(info, catalog, {.target = {.pids = info.target.pids}, .period = forgetting_period}) {
  timeline_.add(*this);
}

void Past::add(std::span<const Event> events) {
  timeline_.feed(events);
  for (const Event& event : events) {
    if (!is_traced(event) || event.as<Fork>() != nullptr) remember(event);
  }
}

bool Past::holds_begin() const { return timeline_.window().begin != Nanos::max(); }

void Past::on_retire(const Thread& thread) { parents_.erase(thread.tid); }

void Past::remember(const Event& event) {
  std::visit(Overloaded{
                 [&](const Fork& fork) { parents_[fork.child] = {.forker = event.tid}; },
                 [&](const ThreadInfo& facts) {
                   if (facts.parent == Tid::none && facts.local_parent == LocalTid::none) return;
                   parents_[event.tid] = {facts.parent, facts.local_parent};
                 },
                 [&](const DeviceName& device) { devices_[device.device] = event; },
                 [&](const CgroupStat& reading) { cgroup_readings_[reading.cgroup] = event; },
                 [&](const Lost&) { holes_[event.cpu] = event; },
                 // A doubt with a count is about the time that is being dropped.
                 [&](const Doubt& doubt) {
                   if (doubt.count == 0) standing_doubts_[doubt.message] = event;
                 },
                 [](const auto&) {},
             },
             event.payload);
}

std::vector<Event> Past::retell(Nanos time, Target& target) {
  // A moment later, so that a wakeup that was the last event already has a delay behind it.
  const Event tick{.time = time + 1_ns, .payload = Mark{Mark::Kind::tick}};
  timeline_.feed({&tick, 1});

  std::vector<const Thread*> threads = timeline_.threads();
  std::erase_if(threads, [](const Thread* thread) { return thread->dead; });
  Living living;
  for (const Thread* thread : threads) living[thread->tid] = thread;
  adopt_orphans(living, target);

  std::vector<Event> events;
  for (const auto& [device, event] : devices_) events.push_back(event);
  for (const auto& [message, event] : standing_doubts_) events.push_back(event);
  for (const Thread* thread : threads) retell_thread(*thread, living, events);
  for (const Thread* thread : threads) {
    if (const auto wait = timeline_.current_wait(*thread)) retell_wait(*wait, events);
  }
  retell_cpus(events);
  for (const auto& [cpu, event] : holes_) {
    if (event.as<Lost>()->hole.end > time) events.push_back(event);
  }
  for (Event& event : events) event.time = time;
  // Readings keep their own times, since their use is in the rate between them.
  for (const auto& [cgroup, event] : cgroup_readings_) events.push_back(event);
  std::stable_sort(events.begin(), events.end(),
                   [](const Event& a, const Event& b) { return a.time < b.time; });
  return events;
}

Past::Parent Past::parent_of(const Thread& thread, const Living& living) const {
  // Inside a PID namespace, /proc told of the process under its placeholder id.
  for (const Tid key : {thread.pid, placeholder_tid(thread.local_pid), thread.tid}) {
    const auto found = parents_.find(key);
    if (found == parents_.end()) continue;
    const auto forker = living.find(found->second.forker);
    if (forker == living.end()) return found->second;
    return {forker->second->pid, forker->second->local_pid};
  }
  return {};
}

void Past::adopt_orphans(const Living& living, Target& target) const {
  if (target.pids.empty()) return;
  std::set<LocalTid> family;
  for (const auto& [tid, thread] : living) {
    if (thread->selected) family.insert(thread->local_pid);
  }
  std::set<LocalTid> orphans;
  for (const auto& [tid, thread] : living) {
    const Parent parent = parent_of(*thread, living);
    const LocalTid known_as = info_.pid_namespace ? parent.local_pid : LocalTid{raw(parent.pid)};
    if (!thread->selected || (known_as != LocalTid::none && family.contains(known_as))) continue;
    orphans.insert(thread->local_pid != LocalTid::none ? thread->local_pid : thread->local_tid);
  }
  orphans.erase(LocalTid::none);
  for (const LocalTid pid : target.pids) orphans.erase(pid);
  target.pids.insert(target.pids.end(), orphans.begin(), orphans.end());
}

void Past::retell_thread(const Thread& thread, const Living& living, std::vector<Event>& out) const {
  const Parent parent = parent_of(thread, living);
  ThreadInfo facts{.pid = thread.pid,
                   .parent = parent.pid,
                   .comm = thread.comm,
                   .cgroup = thread.cgroup,
                   .role = thread.role};
  if (info_.pid_namespace) {
    facts.local_tid = thread.local_tid;
    facts.local_pid = thread.local_pid;
    facts.local_parent = parent.local_pid;
  }
  out.push_back({.tid = thread.tid, .payload = facts});
}

void Past::retell_wait(const Wait& wait, std::vector<Event>& out) const {
  const Thread& thread = *wait.thread;
  out.push_back({.tid = thread.tid, .payload = Snapshot{wait.state, wait.cpu, thread.priority}});
  if (!wait.estimated && (wait.stack != StackId::none || wait.call != CallId::none)) {
    out.push_back({.tid = thread.tid,
                   .stack = wait.stack,
                   .call = wait.call,
                   .payload = SleeperStack{timeline_.now() - 1_ns}});
  }
  if (wait.preempted() || wait.queued.empty()) return;
  out.push_back(
      {.context = wait.waker.context,
       .tid = wait.waker.thread != nullptr && !wait.waker.thread->dead ? wait.waker.thread->tid : Tid::none,
       .payload = Wakeup{thread.tid, thread.comm, thread.priority, wait.cpu, Wakeup::Phase::enqueued}});
}

/// A snapshot says only "runnable", so a sighting tells which of a CPU's runnable threads has it.
void Past::retell_cpus(std::vector<Event>& out) const {
  const std::uint32_t cpus = timeline_.summary().cpus;
  for (Cpu cpu = 0; cpu < cpus; ++cpu) {
    const Thread* thread = timeline_.current_run(cpu).thread;
    if (thread == nullptr || thread->dead) continue;
    out.push_back({.tid = thread->tid, .payload = Snapshot{TaskState::running, cpu, thread->priority}});
    out.push_back({.cpu = cpu, .tid = thread->tid, .payload = Other{sighting_}});
  }
}

}  // namespace tsuite::recording
