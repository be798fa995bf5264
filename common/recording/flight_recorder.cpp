#include "common/recording/flight_recorder.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "common/event/doubt_table.hpp"
#include "common/recording/event_unpacker.hpp"
#include "common/timeline/folding.hpp"

namespace tsuite::recording {
namespace {

/// The timeline forgets dead threads at the end of each period.
constexpr Nanos forgetting_period = 5_s;

}  // namespace

FlightRecorder::FlightRecorder(const TraceInfo& info, Catalog& catalog, Nanos length, std::uint64_t max_size)
    : info_(info), catalog_(catalog), length_(length), max_size_(max_size) {}

void FlightRecorder::add(std::span<const Event> events) {
  for (const Event& event : events) {
    const auto* mark = event.as<Mark>();
    if (mark != nullptr && mark->kind == Mark::Kind::end && !end_) end_ = event.time;
  }
  while (!events.empty()) {
    const std::size_t taken = packer_.add(events);
    now_ = std::max(now_, events[taken - 1].time);
    events = events.subspan(taken);
    if (packer_.full()) seal();
  }
}

Contents FlightRecorder::save(const Writer::Sink& sink, std::optional<Event> cause) {
  seal();
  forget_before(wanted_begin());
  TraceInfo info = info_;
  Writer writer(sink, info, catalog_);
  if (dropped_) write_opening(writer, info);
  const auto write_cause = [&] {
    const Event event = *std::exchange(cause, std::nullopt);
    writer.add({&event, 1});
  };
  for (const KeptChunk& kept : ring_) {
    replay(kept, [&](std::span<const Event> events) {
      if (cause && !events.empty() && events.back().time > cause->time) {
        const auto later = std::ranges::upper_bound(events, cause->time, {}, &Event::time);
        writer.add({events.begin(), later});
        write_cause();
        events = {later, events.end()};
      }
      writer.add(events);
    });
  }
  if (cause) write_cause();
  if (!end_ && info.marked_window) {
    const Event end{.time = now_, .payload = Mark{Mark::Kind::end}};
    writer.add({&end, 1});
  }
  writer.finish();
  return writer.contents();
}

Nanos FlightRecorder::wanted_begin() const { return end_.value_or(now_) - length_; }

void FlightRecorder::seal() {
  if (packer_.size() == 0) return;
  ring_.push_back({compressor_.compress(ChunkType::events, packer_.pack(nullptr)), now_});
  packer_.clear();
  size_ += ring_.back().chunk.size_in_file();
  while (ring_.size() > 1 && (size_ > max_size_ || ring_.front().last_time < wanted_begin())) {
    forget_from_oldest(ring_.front().last_time + 1_ns);
  }
}

void FlightRecorder::forget_before(Nanos time) {
  while (!ring_.empty() && ring_.front().last_time < time) forget_from_oldest(time);
  if (!ring_.empty()) forget_from_oldest(time);
  dropped_until_ = std::max(dropped_until_, time);
}

void FlightRecorder::forget_from_oldest(Nanos before) {
  KeptChunk& oldest = ring_.front();
  std::size_t forgotten = 0;
  replay(oldest, [&](std::span<const Event> events) {
    const auto kept = std::partition_point(events.begin(), events.end(),
                                           [&](const Event& event) { return event.time < before; });
    const std::span<const Event> old(events.begin(), kept);
    if (old.empty()) return;
    if (!dropped_) dropped_.emplace(info_, catalog_, catalog_.intern("tsuite:on_cpu"));
    dropped_->add(old);
    dropped_until_ = std::max(dropped_until_, old.back().time);
    forgotten += old.size();
  });
  oldest.forgotten += forgotten;
  if (oldest.last_time >= before) return;
  size_ -= oldest.chunk.size_in_file();
  ring_.pop_front();
}

template <typename Visit>
void FlightRecorder::replay(const KeptChunk& kept, Visit visit) {
  Skipped skipped;
  EventUnpacker unpacker(nullptr, skipped);
  unpacker.open(decompressor_.decompress(kept.chunk));
  std::size_t to_skip = kept.forgotten;
  for (auto events = unpacker.next(); !events.empty(); events = unpacker.next()) {
    const std::size_t passed = std::min(to_skip, events.size());
    to_skip -= passed;
    visit(events.subspan(passed));
  }
}

void FlightRecorder::write_opening(Writer& writer, TraceInfo& info) {
  std::vector<Event> opening = dropped_->restate(dropped_until_, info.target);
  if (dropped_->holds_begin()) {
    info.marked_window = true;
    opening.push_back({.time = dropped_until_, .payload = Mark{Mark::Kind::begin}});
  }
  if (dropped_->holds_begin() && dropped_until_ > wanted_begin()) {
    opening.push_back({.time = dropped_until_, .payload = doubt("flight_too_short").for_stream(catalog_)});
  }
  writer.add(opening);
}

DroppedState::DroppedState(const TraceInfo& info, const Catalog& catalog, NameId on_cpu_event)
    : info_(info),
      on_cpu_event_(on_cpu_event),
      timeline_(info, catalog, {.target = {.pids = info.target.pids}, .period = forgetting_period}),
      facts_(timeline_),
      owners_(timeline_) {
  timeline_.add(*this);
}

void DroppedState::add(std::span<const Event> events) {
  timeline_.feed(events);
  for (const Event& event : events) {
    if (!is_traced(event) || event.as<Fork>() != nullptr) remember(event);
  }
}

bool DroppedState::holds_begin() const { return timeline_.window().begin != Nanos::max(); }

void DroppedState::on_event(const Event& event, const Thread* /*thread*/) {
  if (!StandingFacts::may_be_among(event)) return;
  facts_.on_event(event);
  owners_.on_event(event);
}

void DroppedState::on_retire(const Thread& thread) {
  if (timeline_.find(thread.tid) == &thread) parents_.erase(thread.tid);
  owners_.forget(thread);
}

void DroppedState::on_fold(const Folding& folding) {
  for (const Thread* thread : folding.threads()) on_retire(*thread);
}

void DroppedState::remember(const Event& event) {
  std::visit(Overloaded{
                 [&](const Fork& fork) {
                   if (timeline_.find(fork.child) != nullptr) parents_[fork.child] = {.forker = event.tid};
                 },
                 [&](const ThreadInfo& facts) {
                   if (facts.parent == Tid::none && facts.local_parent == LocalTid::none) return;
                   parents_[event.tid] = {facts.parent, facts.local_parent};
                 },
                 [&](const DeviceName& device) { devices_[device.device] = event; },
                 [&](const Lost&) { holes_[event.cpu] = event; },
                 // A doubt with a count is about the time that is being dropped.
                 [&](const Doubt& doubt) {
                   if (doubt.count == 0) standing_doubts_[doubt.message] = event;
                 },
                 [](const auto&) {},
             },
             event.payload);
}

std::vector<Event> DroppedState::restate(Nanos time, Target& target) {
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
  for (const Thread* thread : threads) restate_thread(*thread, living, events);
  for (const Thread* thread : threads) {
    if (const auto wait = timeline_.current_wait(*thread)) restate_wait(*wait, events);
  }
  for (const Thread* thread : threads) {
    if (const auto wait = timeline_.current_wait(*thread)) restate_owner(*wait, time, events);
  }
  restate_cpus(events);
  for (const auto& [cpu, event] : holes_) {
    if (event.as<Lost>()->hole.end > time) events.push_back(event);
  }
  for (Event& event : events) event.time = time;
  facts_.restate(events);
  // A fact means nothing before its thread is known.
  Nanos earliest = time;
  for (const Event& event : events) earliest = std::min(earliest, event.time);
  for (Event& event : events) {
    if (event.as<ThreadInfo>() != nullptr) event.time = earliest;
  }
  std::stable_sort(events.begin(), events.end(),
                   [](const Event& a, const Event& b) { return a.time < b.time; });
  return events;
}

DroppedState::Parent DroppedState::parent_of(const Thread& thread, const Living& living) const {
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

void DroppedState::adopt_orphans(const Living& living, Target& target) const {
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

void DroppedState::restate_thread(const Thread& thread, const Living& living, std::vector<Event>& out) const {
  const Parent parent = parent_of(thread, living);
  ThreadInfo facts{.pid = thread.pid,
                   .parent = parent.pid,
                   .comm = thread.kernel_comm,
                   .cgroup = thread.cgroup,
                   .role = thread.role};
  if (info_.pid_namespace) {
    facts.local_tid = thread.local_tid;
    facts.local_pid = thread.local_pid;
    facts.local_parent = parent.local_pid;
  }
  out.push_back({.tid = thread.tid, .payload = facts});
  if (thread.comm != thread.kernel_comm)
    out.push_back({.tid = thread.tid, .payload = RuntimeName{thread.comm}});
}

void DroppedState::restate_wait(const Wait& wait, std::vector<Event>& out) const {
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

void DroppedState::restate_owner(const Wait& wait, Nanos time, std::vector<Event>& out) const {
  const Thread* holder = owners_.holder(wait);
  if (holder != nullptr && !holder->dead)
    out.push_back({.tid = wait.thread->tid, .payload = LockOwner{time, holder->tid}});
}

/// A snapshot says only "runnable", so an event of its own tells which of a CPU's runnable threads has it.
void DroppedState::restate_cpus(std::vector<Event>& out) const {
  const std::uint32_t cpus = timeline_.summary().cpus;
  for (Cpu cpu = 0; cpu < cpus; ++cpu) {
    const Thread* thread = timeline_.current_run(cpu).thread;
    if (thread == nullptr || thread->dead) continue;
    out.push_back({.tid = thread->tid, .payload = Snapshot{TaskState::running, cpu, thread->priority}});
    out.push_back({.cpu = cpu, .tid = thread->tid, .payload = Other{on_cpu_event_}});
  }
}

}  // namespace tsuite::recording
