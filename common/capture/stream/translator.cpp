#include "common/capture/stream/translator.hpp"

#include <algorithm>

#include "common/event/doubt_table.hpp"

namespace tsuite {

Translator::Translator(StreamParts& parts, Census& census, std::size_t page_size)
    : parts_(parts), census_(census), page_size_(page_size) {}

void Translator::take(Haul haul) {
  for (const Pages& pages : haul.pages) decode(pages, std::min(haul.complete_until, monotonic_now()));
  complete_until_ = haul.complete_until;
  std::move(haul.records.begin(), haul.records.end(), std::back_inserter(pending_));
  std::stable_sort(pending_.begin(), pending_.end(),
                   [](const auto& a, const auto& b) { return a.time < b.time; });
  for (; !pending_.empty() && pending_.front().time <= complete_until_; pending_.pop_front()) {
    translate(pending_.front());
  }
}

void Translator::decode(const Pages& pages, Nanos haul_time) {
  std::vector<Event>& lane = parts_.merger.lane(pages.cpu);
  auto loss = pages.losses.begin();
  for (std::size_t offset = 0; offset < pages.bytes.size(); offset += page_size_) {
    RingPage page = native_page(std::span(pages.bytes).subspan(offset, page_size_));
    std::optional<RingPage::Record> record = page.next();
    if (page.lost()) {
      // The ring had been emptied up to the last haul, so the hole cannot begin before that.
      const Nanos begin = std::max(lane.empty() ? 0_ns : lane.back().time, complete_until_);
      const Nanos end = record ? Nanos(static_cast<std::int64_t>(record->time)) : haul_time;
      lane.push_back(
          {.time = begin, .cpu = pages.cpu, .payload = Lost{{begin, std::max(begin, end)}, *loss++}});
    }
    for (; record; record = page.next()) {
      Event& event = lane.emplace_back();
      event.time = Nanos(static_cast<std::int64_t>(record->time));
      event.cpu = pages.cpu;
      if (!parts_.decoder.decode(record->bytes, event)) {
        lane.pop_back();
      } else if (auto* begin = std::get_if<LockBegin>(&event.payload)) {
        begin->symbol = parts_.symbolizer.kernel_data_symbol(begin->address);
      } else if (event.as<ThreadInfo>() != nullptr || event.as<Fork>() != nullptr) {
        census_.on_change(event);
      }
    }
  }
}

void Translator::translate(const PerfRecord& record) {
  Symbolizer& symbolizer = parts_.symbolizer;
  std::visit(
      Overloaded{
          [&](const PerfRecord::Sample& sample) {
            if (parts_.plan.sets[sample.group].rationed()) return join(record, sample);
            add_profile_sample(record, sample);
          },
          [&](const Mapping& mapping) {
            if (follows(record.pid)) symbolizer.on_mapping(record.pid, mapping);
          },
          [&](const PerfRecord::Forked& forked) { on_fork(record, forked); },
          [&](const PerfRecord::Exited&) {
            stand_in(record, record.tid, Exit{});
            if (parts_.roster.remove(record.pid, record.tid)) symbolizer.on_exit(record.pid);
          },
          [&](const PerfRecord::Renamed& renamed) {
            if (renamed.exec && follows(record.pid)) symbolizer.on_exec(record.pid);
            // After an exec by another thread, that thread has the id of the leader, which has exited.
            if (renamed.exec && parts_.roster.find(record.tid) == nullptr) {
              parts_.roster.add(record.pid, record.tid, parts_.roster.holds_target(record.pid));
            }
            if (renamed.exec && record.pid == parts_.launching) parts_.launching = LocalTid::none;
            stand_in(record, record.tid, ThreadInfo{.comm = parts_.catalog.intern(renamed.comm)});
          },
          [&](const PerfRecord::Switched& switched) { on_switch(record, switched); },
          [&](const PerfRecord::Unfollowed& failure) {
            parts_.warn(record.time, doubt("unfollowed_threads", failure.cause), 1);
          },
          [&](const PerfRecord::Dropped& dropped) { on_dropped(record, dropped.count); },
          [&](const PerfRecord::Throttled&) { parts_.warn(record.time, doubt("throttled_sampling"), 1); },
          [&](const PerfRecord::Rationed& change) {
            auto& hot =
                hot_[parts_.plan.sets[change.group].purpose == ProbeSet::Purpose::lock_stacks ? 1 : 0];
            const std::uint32_t bit = 1U << change.group;
            std::uint32_t& groups = hot[change.thread];
            groups = change.hot ? groups | bit : groups & ~bit;
            if (groups == 0) hot.erase(change.thread);
          },
      },
      record.body);
  if (record.cpu == no_cpu) return;
  if (record.cpu >= last_record_.size()) last_record_.resize(record.cpu + 1U);
  last_record_[record.cpu] = record.time;
}

Symbolizer::Resolved Translator::resolve(const PerfRecord& record, const PerfRecord::Sample& sample,
                                         bool user_frames) {
  std::span<const std::uint64_t> chain = sample.callchain;
  if (!user_frames || raw(record.pid) <= 0 || record.pid == parts_.launching) {
    const auto user = std::find(chain.begin(), chain.end(), PERF_CONTEXT_USER);
    return parts_.symbolizer.resolve({.callchain = {chain.begin(), user}});
  }
  return parts_.symbolizer.resolve(
      {.pid = record.pid,
       .tid = record.tid,
       .callchain = chain,
       .register_mask = parts_.plan.sets[sample.group].attributes.sample_regs_user,
       .registers = sample.registers,
       .memory = sample.memory});
}

void Translator::join(const PerfRecord& record, const PerfRecord::Sample& sample) {
  const ProbeSet& set = parts_.plan.sets[sample.group];
  Event sampled{.time = record.time, .cpu = record.cpu};
  if (!parts_.decoder.decode(sample.tracepoint, sampled)) return;
  // An interrupt has no user frames: those are of the thread that it happened to land on.
  const bool own_doing = sampled.context == Context::task;
  const bool has_whole_stacks = own_doing && parts_.plan.user_memory && parts_.roster.is_target(record.tid);
  if (set.user_frames ? !follows(record.pid) : has_whole_stacks) return;
  Event* twin = parts_.merger.find_twin(sampled);
  if (twin == nullptr && sampled.as<Switch>() != nullptr) {
    // The CPU stalled between the switch and its sample, as a virtual one can, and the switch has been
    // released.
    const Symbolizer::Resolved late = resolve(record, sample, set.user_frames);
    parts_.merger.add({.time = record.time,
                       .tid = sampled.tid,
                       .stack = late.stack,
                       .call = late.call,
                       .payload = SleeperStack{record.time}});
  }
  if (twin == nullptr || twin->stack != StackId::none) return;
  const Symbolizer::Resolved resolved = resolve(record, sample, set.user_frames && own_doing);
  twin->stack = resolved.stack;
  twin->call = resolved.call;
}

void Translator::add_profile_sample(const PerfRecord& record, const PerfRecord::Sample& sample) {
  if (raw(record.tid) <= 0) return;
  const CapturePlan& plan = parts_.plan;
  const CpuSample taken{
      .period = sample.period,
      .weight = plan.clock_samples ? Nanos(static_cast<std::int64_t>(sample.period)) : plan.sample_weight,
      .counter = parts_.catalog.intern(plan.sets[sample.group].probes[0].name)};
  parts_.merger.add({.time = record.time,
                     .cpu = record.cpu,
                     .tid = parts_.roster.stream_id(record.tid),
                     .stack = resolve(record, sample, true).stack,
                     .payload = taken});
}

void Translator::on_fork(const PerfRecord& record, const PerfRecord::Forked& forked) {
  if (raw(record.tid) <= 0) return;
  Roster& roster = parts_.roster;
  const Target& target = parts_.target;
  const bool inherits = !target.pids.empty() || !target.comms.empty() || !target.cgroups.empty();
  const bool in_target = roster.is_target(record.tid) || (inherits && roster.is_target(forked.parent_tid));
  const bool new_process = record.pid != forked.parent_pid;
  if (new_process && follows(forked.parent_pid)) parts_.symbolizer.on_fork(forked.parent_pid, record.pid);
  roster.add(record.pid, record.tid, in_target);
  if (in_target && record.time < attached_) parts_.recruits.push_back(record.tid);
  stand_in(record, forked.parent_tid,
           Fork{.child = roster.stream_id(record.tid),
                .kind = new_process ? Fork::Kind::process : Fork::Kind::thread});
}

void Translator::on_switch(const PerfRecord& record, const PerfRecord::Switched& switched) {
  if (parts_.plan.switch_records) {
    stand_in(record, record.tid,
             HalfSwitch{!switched.out, switched.runnable ? TaskState::running : TaskState::blocked});
    return;
  }
  // The record on the way out names both threads of the switch that was traced just before it.
  const Event* traced = switched.out ? parts_.merger.claim_switch(record.cpu, record.time) : nullptr;
  if (traced == nullptr) return;
  bind(traced->time, traced->tid, record.pid, record.tid);
  bind(traced->time, traced->as<Switch>()->next, switched.other_pid, switched.other_tid);
}

void Translator::bind(Nanos time, Tid tid, LocalTid local_pid, LocalTid local_tid) {
  if (tid <= Tid::idle || raw(local_tid) <= 0 || raw(local_pid) <= 0 || !parts_.roster.bind(tid, local_tid))
    return;
  const ThreadInfo facts{
      .pid = parts_.roster.stream_id(local_pid), .local_tid = local_tid, .local_pid = local_pid};
  parts_.merger.add({.time = time, .tid = tid, .payload = facts});
}

void Translator::on_dropped(const PerfRecord& record, std::uint64_t count) {
  if (parts_.plan.switch_records) {
    const Nanos begin = record.cpu < last_record_.size() ? last_record_[record.cpu] : 0_ns;
    parts_.merger.add({.time = begin, .cpu = no_cpu, .payload = Lost{{begin, record.time}, count}});
    return;
  }
  parts_.warn(record.time, doubt("lost_samples"), count);
}

void Translator::stand_in(const PerfRecord& record, LocalTid tid, const Payload& payload) {
  if (!parts_.plan.tracepoints.empty() || raw(tid) <= 0) return;
  const Event event{
      .time = record.time, .cpu = record.cpu, .tid = parts_.roster.stream_id(tid), .payload = payload};
  parts_.merger.add(event);
  census_.on_change(event);
}

void Translator::mark_rationed(std::span<Event> events) const {
  if (hot_[0].empty() && hot_[1].empty()) return;
  for (Event& event : events) {
    if (event.as<Switch>() != nullptr || event.as<Wakeup>() != nullptr)
      event.rationed = hot_[0].contains(event.tid);
    if (event.as<LockBegin>() != nullptr || event.as<LockRelease>() != nullptr) {
      event.rationed = hot_[1].contains(event.tid);
    }
  }
}

}  // namespace tsuite
