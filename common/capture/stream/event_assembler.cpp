#include "common/capture/stream/event_assembler.hpp"

#include <algorithm>

#include "common/event/doubt_table.hpp"
#include "common/linux/uprobe.hpp"

namespace tsuite {

EventAssembler::EventAssembler(CaptureState& state, ProcScanner& scanner, std::size_t page_size)
    : state_(state), scanner_(scanner), page_size_(page_size) {}

void EventAssembler::take(RingBatch& batch) {
  const Nanos batch_time = std::min(batch.complete_until, state_.kernel.now());
  for (const Pages& pages : batch.pages) decode(pages, batch_time);
  complete_until_ = batch.complete_until;
  joiner_.take(std::move(batch.fingerprints));
  std::move(batch.records.begin(), batch.records.end(), std::back_inserter(pending_));
  std::stable_sort(pending_.begin(), pending_.end(),
                   [](const auto& a, const auto& b) { return a.time < b.time; });
  for (; !pending_.empty() && pending_.front().time <= complete_until_; pending_.pop_front()) {
    apply(pending_.front());
  }
  // They come last, when the whole samples have taught all that they can; but before their program has gone.
  joiner_.join_fingerprints(complete_until_);
}

void EventAssembler::decode(const Pages& pages, Nanos batch_time) {
  std::vector<Event>& lane = state_.merger.lane(pages.cpu);
  auto loss = pages.losses.begin();
  for (std::size_t offset = 0; offset < pages.bytes.size(); offset += page_size_) {
    RingPage page = native_page(std::span(pages.bytes).subspan(offset, page_size_));
    std::optional<RingPage::Record> record = page.next();
    if (page.lost()) {
      // The ring had been emptied up to the last batch, so the hole cannot begin before that.
      const Nanos begin = std::max(lane.empty() ? 0_ns : lane.back().time, complete_until_);
      const Nanos end = record ? Nanos(static_cast<std::int64_t>(record->time)) : batch_time;
      lane.push_back(
          {.time = begin, .cpu = pages.cpu, .payload = Lost{{begin, std::max(begin, end)}, *loss++}});
    }
    for (; record; record = page.next()) {
      Event& event = lane.emplace_back();
      event.time = Nanos(static_cast<std::int64_t>(record->time));
      event.cpu = pages.cpu;
      if (!state_.decoder.decode(record->bytes, event)) {
        lane.pop_back();
      } else if (event.as<SyscallEnter>() != nullptr) {
        if (const auto more = state_.decoder.more_arguments(record->bytes, event)) lane.push_back(*more);
      } else if (auto* begin = std::get_if<LockBegin>(&event.payload)) {
        begin->symbol = state_.symbolizer.kernel_data_symbol(begin->address);
      } else if (event.as<ThreadInfo>() != nullptr || event.as<Fork>() != nullptr ||
                 event.as<Rename>() != nullptr) {
        scanner_.on_change(event);
      }
    }
  }
}

void EventAssembler::apply(const PerfRecord& record) {
  Symbolizer& symbolizer = state_.symbolizer;
  std::visit(
      Overloaded{
          [&](const PerfRecord::Sample& sample) {
            if (state_.plan.sets[sample.group].rationed()) return joiner_.join(record, sample);
            add_profile_sample(record, sample);
          },
          [&](const Mapping& mapping) {
            if (state_.follows(record.pid) && symbolizer.on_mapping(record.pid, mapping))
              joiner_.on_code_replaced();
          },
          [&](const PerfRecord::Forked& forked) { on_fork(record, forked); },
          [&](const PerfRecord::Exited&) {
            joiner_.join_fingerprints(record.time);
            add_untraced(record, record.tid, Exit{});
            if (state_.known.remove(record.pid, record.tid)) symbolizer.on_exit(record.pid);
          },
          [&](const PerfRecord::Renamed& renamed) {
            if (renamed.exec) joiner_.join_fingerprints(record.time);
            if (renamed.exec && state_.follows(record.pid)) symbolizer.on_exec(record.pid);
            // After an exec by another thread, that thread has the id of the leader, which has exited.
            if (renamed.exec && state_.known.find(record.tid) == nullptr) {
              state_.known.add(record.pid, record.tid, state_.known.holds_target(record.pid));
              // Events on the thread itself have stayed with it.
              if (state_.known.is_target(record.tid) && state_.plan.probes_of_a_thread() == 0)
                state_.attach(record.tid);
            }
            if (renamed.exec && record.pid == state_.launching) state_.launching = LocalTid::none;
            add_untraced(record, record.tid,
                         ThreadInfo{.comm = state_.catalog.intern_thread_name(renamed.comm)});
          },
          [&](const PerfRecord::Switched& switched) { on_switch(record, switched); },
          [&](const PerfRecord::Unfollowed& failure) {
            state_.warn(record.time, doubt("unfollowed_threads", failure.cause), 1);
          },
          [&](const PerfRecord::Dropped& dropped) { on_dropped(record, dropped.count); },
          [&](const PerfRecord::OverBudget&) { state_.warn(record.time, doubt("over_budget"), 0); },
          [&](const PerfRecord::Throttled&) { state_.warn(record.time, doubt("throttled_sampling"), 1); },
          [&](const PerfRecord::Rationed& change) {
            auto& hot = rations_of(change.group).hot;
            const std::uint32_t bit = 1U << change.group;
            std::uint32_t& groups = hot[change.thread];
            groups = change.hot ? groups | bit : groups & ~bit;
            if (groups == 0) hot.erase(change.thread);
          },
          [&](const PerfRecord::Crowded& change) {
            auto& crowds = rations_of(change.group).crowds;
            crowds[change.group] = change.threads;
            if (change.threads.empty()) crowds.erase(change.group);
          },
          [&](const PerfRecord::Glimpsing& change) { scheduler_rations_.everyone = change.begun; },
      },
      record.body);
  if (record.cpu == no_cpu) return;
  if (record.cpu >= last_record_.size()) last_record_.resize(record.cpu + 1U);
  last_record_[record.cpu] = record.time;
}

void EventAssembler::add_profile_sample(const PerfRecord& record, const PerfRecord::Sample& sample) {
  const bool idle = raw(record.tid) == 0 && state_.plan.idle_samples;
  if (raw(record.tid) <= 0 && !idle) return;
  const ProbeSet& set = state_.plan.sets[sample.group];
  const bool of_everyone = set.reach == ProbeSet::Reach::everyone;
  if (of_everyone && !state_.follows_thread(record.tid)) return;
  CpuSample taken{
      .period = sample.period,
      .weight = set.of_clock ? Nanos(static_cast<std::int64_t>(sample.period)) : set.sample_weight,
      .counter = state_.catalog.intern(set.probes[0].name)};
  if (set.uprobe) {
    if (record.pid == state_.launching) return;  // Those calls are the tracer's.
    taken.argument = set.uprobe->argument();
    taken.period = taken.argument == 0 ? 1 : Uprobe::argument_in(sample.tracepoint);
    if (taken.period >> 48U != 0) {
      taken.period = 0;
      state_.warn(record.time, doubt("huge_arguments"), 1);
    }
  }
  state_.merger.add({.time = record.time,
                     .cpu = record.cpu,
                     .tid = idle ? Tid::idle : state_.known.stream_id(record.tid),
                     .stack = joiner_.stack_of(record, sample),
                     .payload = taken});
}

void EventAssembler::on_fork(const PerfRecord& record, const PerfRecord::Forked& forked) {
  if (raw(record.tid) <= 0) return;
  KnownThreads& known = state_.known;
  const bool in_target =
      known.is_target(record.tid) || (state_.plan.follows_offspring && known.is_target(forked.parent_tid));
  const bool new_process = record.pid != forked.parent_pid;
  if (new_process && state_.follows(forked.parent_pid))
    state_.symbolizer.on_fork(forked.parent_pid, record.pid);
  known.add(record.pid, record.tid, in_target);
  if (in_target && record.time < state_.attached) state_.to_attach.push_back(record.tid);
  add_untraced(record, forked.parent_tid,
               Fork{.child = known.stream_id(record.tid),
                    .kind = new_process ? Fork::Kind::process : Fork::Kind::thread});
}

void EventAssembler::on_switch(const PerfRecord& record, const PerfRecord::Switched& switched) {
  if (state_.plan.switch_records) {
    add_untraced(record, record.tid,
                 HalfSwitch{!switched.out, switched.runnable ? TaskState::running : TaskState::blocked});
    return;
  }
  // The record on the way out names both threads of the switch that was traced just before it.
  const Event* traced = switched.out ? state_.merger.claim_switch(record.cpu, record.time) : nullptr;
  if (traced == nullptr) return;
  bind(traced->time, traced->tid, record.pid, record.tid);
  bind(traced->time, traced->as<Switch>()->next, switched.other_pid, switched.other_tid);
}

void EventAssembler::bind(Nanos time, Tid tid, LocalTid local_pid, LocalTid local_tid) {
  if (tid <= Tid::idle || raw(local_tid) <= 0 || raw(local_pid) <= 0 || !state_.known.bind(tid, local_tid))
    return;
  const ThreadInfo facts{
      .pid = state_.known.stream_id(local_pid), .local_tid = local_tid, .local_pid = local_pid};
  state_.merger.add({.time = time, .tid = tid, .payload = facts});
}

void EventAssembler::on_dropped(const PerfRecord& record, std::uint64_t count) {
  if (state_.plan.switch_records) {
    const Nanos begin = record.cpu < last_record_.size() ? last_record_[record.cpu] : 0_ns;
    state_.merger.add({.time = begin, .cpu = no_cpu, .payload = Lost{{begin, record.time}, count}});
    return;
  }
  state_.warn(record.time, state_.plan.has_uprobes() ? doubt("lost_samples:probe") : doubt("lost_samples"),
              count);
}

void EventAssembler::add_untraced(const PerfRecord& record, LocalTid tid, const Payload& payload) {
  if (!state_.plan.tracepoints.empty() || raw(tid) <= 0) return;
  const Event event{
      .time = record.time, .cpu = record.cpu, .tid = state_.known.stream_id(tid), .payload = payload};
  state_.merger.add(event);
  scanner_.on_change(event);
}

bool EventAssembler::Rations::apply_to(Tid thread) const {
  return everyone || hot.contains(thread) ||
         std::ranges::any_of(crowds, [&](const auto& crowd) { return in_ranges(crowd.second, thread); });
}

EventAssembler::Rations& EventAssembler::rations_of(std::size_t group) {
  return state_.plan.sets[group].purpose == ProbeSet::Purpose::lock_stacks ? lock_rations_
                                                                           : scheduler_rations_;
}

void EventAssembler::mark_rationed(std::span<Event> events) const {
  if (scheduler_rations_.empty() && lock_rations_.empty()) return;
  for (Event& event : events) {
    if (event.as<Switch>() != nullptr || event.as<Wakeup>() != nullptr)
      event.rationed = scheduler_rations_.apply_to(event.tid);
    if (event.as<LockBegin>() != nullptr || event.as<LockRelease>() != nullptr) {
      event.rationed = lock_rations_.apply_to(event.tid);
    }
  }
}

}  // namespace tsuite
