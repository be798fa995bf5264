#include "common/capture/perf/probe_group.hpp"

#include <algorithm>
#include <iterator>

#include "common/base/ranges.hpp"

namespace tsuite {
namespace {

constexpr std::string_view no_thread_filter = "common_pid<0";

}  // namespace

ProbeGroup::ProbeGroup(const ProbeSet& set, std::size_t index, RingSet& rings)
    : set_(set), index_(index), rings_(rings), budget_(rings.rings().size(), set.spares_the_hot) {}

void ProbeGroup::on_exit(LocalTid thread) {
  const auto hot = hot_.find(thread);
  if (hot == hot_.end()) return;
  budget_.forget(hot->second);
  notices_.push_back({.time = rings_.now(), .body = PerfRecord::Rationed{index_, hot->second, false}});
  hot_.erase(hot);
  stale_ = true;
}

bool ProbeGroup::admit(const perf::Record& sample, ByteSpan tracepoint, Rate rate) {
  if (!set_.rationed()) return true;
  const Tid thread = traced_thread(tracepoint);
  const Nanos time(static_cast<std::int64_t>(sample.time()));
  if (rate == Rate::thinned) {
    budget_.count_sampled(thread);
    return true;
  }
  // Until the events are replaced. An unlisted thread's samples are small, and it has no fingerprints.
  const bool keeps_hot = set_.reach == ProbeSet::Reach::unlisted;
  if (rate == Rate::quiet_wakee) return keeps_hot || !heated_;  // It may be the wakee that has turned hot.
  if (budget_.is_hot(thread) || budget_.crowd().contains(thread)) return keeps_hot;
  if (budget_.admit(thread, time - paused_)) return true;
  if (!budget_.is_hot(thread)) return true;  // The kernel has taken it anyway.
  if (raw(sample.tid()) > 0) hot_[sample.tid()] = thread;
  notices_.push_back({.time = time, .body = PerfRecord::Rationed{index_, thread, true}});
  stale_ = heated_ = true;
  return keeps_hot;
}

void ProbeGroup::review(double share, std::vector<PerfRecord>& records) {
  if (paused_since_) return;
  const Nanos now = rings_.now();
  const std::uint64_t period = budget_.period();
  const std::uint64_t fingerprint_period = fingerprints_.period();
  budget_.set_share(share);
  for (const Tid thread : budget_.review(now - paused_)) {
    endings_.push_back({.body = PerfRecord::Rationed{index_, thread, false}});
    stale_ = true;
    std::erase_if(hot_, [&](const auto& entry) { return entry.second == thread; });
  }
  if (budget_.review_crowd(now - paused_, set_.crowd_factor)) {
    std::erase_if(endings_, [](const PerfRecord& ending) {
      return std::holds_alternative<PerfRecord::Crowded>(ending.body);
    });
    const TidRanges& crowd = budget_.crowd().ranges();
    (crowd.empty() ? endings_ : notices_)
        .push_back({.time = now, .body = PerfRecord::Crowded{index_, crowd}});
    heated_ = heated_ || !crowd.empty();
    stale_ = true;
  }
  fingerprints_.review(now, share);
  for (const auto& [key, open] : open_) {
    if (key.first == Rate::thinned && period != budget_.period()) open.events->set_period(budget_.period());
    if (key.first >= Rate::fingerprint && fingerprint_period != fingerprints_.period())
      open.events->set_period(fingerprints_.period());
  }
  append(records, std::exchange(notices_, {}));
}

TidRanges ProbeGroup::reached(const TargetList& target) const {
  if (set_.reach == ProbeSet::Reach::everyone) return {TidRange()};
  return set_.reach == ProbeSet::Reach::listed ? target.listed() : ranges_without(target.listed());
}

TidRanges ProbeGroup::cool_threads(const TargetList& target) const {
  return in_both(reached(target), ranges_without(budget_.rationed()));
}

void ProbeGroup::reopen(const TargetList& target, std::span<const TidRange> quiet, bool afresh) {
  if (paused_since_) return;
  const TidRanges hot = in_both(reached(target), budget_.rationed());
  const TidRanges cool = cool_threads(target);
  const std::vector<std::string> hot_filters = tid_filters(hot);
  for (std::size_t index = 0; set_.fingerprints && index < set_.fingerprints->probes.size(); ++index)
    open(set_.fingerprints->probes[index], index == 0 ? Rate::fingerprint : Rate::waker_fingerprint,
         hot_filters, afresh);
  for (const Probe& probe : set_.probes) {
    open(probe, Rate::thinned, hot_filters, afresh);
    if (probe.of_wakeups) open(probe, Rate::quiet_wakee, wakeup_filters(hot, quiet), afresh);
    const TidRanges wanted{{probe.for_newcomers ? target.least_unlisted() : 0}};
    std::vector<std::string> filters = tid_filters(in_both(cool, wanted));
    if (filters.empty() && hot.empty()) filters.emplace_back(no_thread_filter);
    open(probe, Rate::each, std::move(filters), afresh);
  }
  for (PerfRecord& ending : endings_) ending.time = rings_.now();
  append(notices_, std::exchange(endings_, {}));
  stale_ = heated_ = false;
}

void ProbeGroup::silence() {
  for (const Probe& probe : set_.probes) open(probe, Rate::each, {std::string(no_thread_filter)}, false);
}

void ProbeGroup::pause(RingSet::Handles& to_close) {
  for (const auto& entry : std::exchange(open_, {})) entry.second.events->hand_over(to_close);
  paused_since_ = rings_.now();
}

void ProbeGroup::resume() {
  if (const std::optional<Nanos> since = std::exchange(paused_since_, std::nullopt))
    paused_ += rings_.now() - *since;
}

void ProbeGroup::open(const Probe& probe, Rate rate, std::vector<std::string> filters, bool afresh) {
  Open& now = open_[{rate, &probe}];
  if (now.events && now.filters == filters && !afresh) return;
  perf_event_attr attributes = rate >= Rate::fingerprint ? set_.fingerprints->attributes : set_.attributes;
  if (rate == Rate::thinned) attributes.sample_period = budget_.period();
  if (rate >= Rate::fingerprint) attributes.sample_period = fingerprints_.period();
  auto events = std::make_unique<RingSet::Events>(rings_);
  for (const std::string& filter : filters)
    events->open(attributes, probe, filter, LocalTid::none, {index_, rate});
  now = {std::move(filters), std::move(events)};
}

}  // namespace tsuite
