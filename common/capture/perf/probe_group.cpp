#include "common/capture/perf/probe_group.hpp"

#include <algorithm>

#include "common/base/error.hpp"

namespace tsuite {
namespace {

/// It follows the type, flags and preemption count.
Tid common_pid(ByteSpan tracepoint) {
  return tracepoint.size() < 8 ? Tid::none
                               : static_cast<Tid>(ByteOrder::native().load<std::uint32_t>(&tracepoint[4]));
}

}  // namespace

ProbeGroup::ProbeGroup(const ProbeSet& set, std::size_t index, RingSet& rings)
    : set_(set),
      layout_(layout_of(set.attributes)),
      index_(index),
      rings_(rings),
      budget_(rings.rings().size()) {
  open_cpu_wide();
}

void ProbeGroup::attach(LocalTid thread) {
  if (set_.per_task && members_.emplace(thread, nullptr).second) waiting_.push_back(thread);
}

void ProbeGroup::on_fork(LocalTid parent, LocalTid child, Nanos time) {
  const auto found = members_.find(parent);
  if (found == members_.end() || set_.attributes.inherit == 0 || members_.contains(child)) return;
  // A child inherits only the events that its parent had at the time.
  if (const Family family = found->second; family && family->opened < time) {
    members_.emplace(child, family);
  } else {
    attach(child);
  }
}

void ProbeGroup::on_exit(LocalTid thread) {
  members_.erase(thread);
  const auto hot = hot_.find(thread);
  if (hot == hot_.end()) return;
  budget_.forget(hot->second);
  notices_.push_back({.time = rings_.now(), .body = PerfRecord::Rationed{index_, hot->second, false}});
  hot_.erase(hot);
  filters_stale_ = true;
}

bool ProbeGroup::admit(const perf::Record& sample, ByteSpan tracepoint, bool thinned) {
  if (!set_.rationed()) return true;
  const Tid thread = common_pid(tracepoint);
  const Nanos time(static_cast<std::int64_t>(sample.time()));
  if (thinned) {
    budget_.count_sampled(thread);
    return true;
  }
  if (budget_.is_hot(thread)) return false;
  // Some kernels also offer a wakeup to the wakee's events. Such a waker must never be followed as a hot
  // thread.
  if (set_.per_task && !members_.contains(sample.tid())) return true;
  if (budget_.admit(thread, time)) return true;
  if (raw(sample.tid()) > 0) {
    hot_[sample.tid()] = thread;
    newly_hot_.push_back(sample.tid());
  }
  notices_.push_back({.time = time, .body = PerfRecord::Rationed{index_, thread, true}});
  filters_stale_ = true;
  return false;
}

void ProbeGroup::open_cpu_wide() {
  const TidFilters filters = tid_filters(budget_.hot_threads());
  auto cool = std::make_unique<RingSet::Events>(rings_);
  auto hot = std::make_unique<RingSet::Events>(rings_);
  perf_event_attr thinned = set_.attributes;
  thinned.sample_period = period_ = budget_.period();
  for (const Probe& probe : set_.probes) {
    for (const std::string& filter : filters.inside)
      hot->open(thinned, probe, filter, LocalTid::none, {index_, true});
    if (set_.per_task) continue;
    for (const std::string& filter : filters.outside) {
      cool->open(set_.attributes, probe, filter, LocalTid::none, {index_, false});
    }
  }
  cool_events_ = std::move(cool);
  hot_events_ = std::move(hot);
}

void ProbeGroup::open_family(LocalTid thread) {
  try {
    const auto family = std::make_shared<RingSet::Events>(rings_);
    for (const Probe& probe : set_.probes) family->open(set_.attributes, probe, "", thread, {index_, false});
    members_[thread] = family;
    any_opened_ = true;
  } catch (const Error& error) {
    // One thread that cannot be followed must not cost the user the whole trace.
    if (!any_opened_) throw;
    notices_.push_back({.time = rings_.now(), .body = PerfRecord::Unfollowed{error.what()}});
  }
}

/// Inherited events cannot be closed for one thread, so the rest of its family get new ones.
void ProbeGroup::leave_family(LocalTid thread) {
  const auto found = members_.find(thread);
  if (found == members_.end() || !found->second) return;
  const Family family = std::exchange(found.value(), nullptr);
  if (family.use_count() == 1) return;
  for (const auto& [member, its_family] : members_) {
    if (its_family == family && !hot_.contains(member)) waiting_.push_back(member);
  }
}

void ProbeGroup::maintain(Nanos deadline, std::vector<PerfRecord>& records) {
  const Nanos now = rings_.now();
  for (const Tid thread : budget_.review(now)) {
    notices_.push_back({.time = now + 10_ms, .body = PerfRecord::Rationed{index_, thread, false}});
    filters_stale_ = true;
    const auto hot =
        std::find_if(hot_.begin(), hot_.end(), [&](const auto& entry) { return entry.second == thread; });
    if (hot == hot_.end()) continue;
    if (members_.contains(hot->first)) waiting_.push_back(hot->first);
    hot_.erase(hot);
  }
  while (!waiting_.empty() && rings_.now() < deadline) {
    const LocalTid thread = waiting_.front();
    waiting_.pop_front();
    if (!members_.contains(thread) || hot_.contains(thread)) continue;
    open_family(thread);
  }
  if (filters_stale_ && now >= next_reopening_) {
    const Nanos began = rings_.now();
    open_cpu_wide();
    for (const LocalTid thread : std::exchange(newly_hot_, {})) leave_family(thread);
    filters_stale_ = false;
    next_reopening_ = began + std::min((rings_.now() - began) * 10, 500_ms);
  }
  if (period_ != budget_.period()) hot_events_->set_period(period_ = budget_.period());
  records.insert(records.end(), notices_.begin(), notices_.end());
  notices_.clear();
}

void ProbeGroup::reopen() {
  open_cpu_wide();
  waiting_.clear();
  for (const auto& member : members_) waiting_.push_back(member.first);
}

}  // namespace tsuite
