#include "common/capture/perf/probe_group.hpp"

#include <algorithm>
#include <iterator>

#include "common/base/ranges.hpp"
#include "common/capture/perf/tid_filter.hpp"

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

bool ProbeGroup::admit(const perf::Record& sample, ByteSpan tracepoint, bool thinned) {
  if (!set_.rationed()) return true;
  const Tid thread = traced_thread(tracepoint);
  const Nanos time(static_cast<std::int64_t>(sample.time()));
  if (thinned) {
    budget_.count_sampled(thread);
    return true;
  }
  // Until the events are replaced. An unlisted thread's samples are small, and it has no fingerprints.
  const bool keeps_hot = set_.reach == ProbeSet::Reach::unlisted;
  if (budget_.is_hot(thread)) return keeps_hot;
  if (budget_.admit(thread, time)) return true;
  if (!budget_.is_hot(thread)) return true;  // The kernel has taken it anyway.
  if (raw(sample.tid()) > 0) hot_[sample.tid()] = thread;
  notices_.push_back({.time = time, .body = PerfRecord::Rationed{index_, thread, true}});
  stale_ = true;
  return keeps_hot;
}

void ProbeGroup::review(double share, std::vector<PerfRecord>& records) {
  const Nanos now = rings_.now();
  const std::uint64_t period = budget_.period();
  const std::uint64_t fingerprint_period = fingerprints_.period();
  budget_.set_share(share);
  for (const Tid thread : budget_.review(now)) {
    notices_.push_back({.time = now + 10_ms, .body = PerfRecord::Rationed{index_, thread, false}});
    stale_ = true;
    std::erase_if(hot_, [&](const auto& entry) { return entry.second == thread; });
  }
  fingerprints_.review(now, share);
  for (const auto& [key, open] : open_) {
    if (key.first == Rate::thinned && period != budget_.period()) open.events->set_period(budget_.period());
    if (key.first >= Rate::fingerprint && fingerprint_period != fingerprints_.period())
      open.events->set_period(fingerprints_.period());
  }
  append(records, std::exchange(notices_, {}));
}

void ProbeGroup::reopen(const TargetList& target, bool afresh) {
  using Reach = ProbeSet::Reach;
  const std::vector<Tid>& listed = target.listed();
  const std::vector<Tid> all_hot = budget_.hot_threads();
  std::vector<Tid> hot;
  std::vector<Tid> chosen;  // the cool ones if they are listed, and otherwise all the rest
  if (set_.reach == Reach::listed) {
    std::ranges::set_intersection(all_hot, listed, std::back_inserter(hot));
    std::ranges::set_difference(listed, hot, std::back_inserter(chosen));
  } else {
    std::ranges::set_difference(all_hot, listed, std::back_inserter(hot));
    if (set_.reach == Reach::unlisted) std::ranges::set_union(hot, listed, std::back_inserter(chosen));
    if (set_.reach == Reach::everyone) chosen = hot = all_hot;
  }
  const std::vector<std::string> hot_filters = tid_filters(ranges_of(hot));
  for (std::size_t index = 0; set_.fingerprints && index < set_.fingerprints->probes.size(); ++index)
    open(set_.fingerprints->probes[index], index == 0 ? Rate::fingerprint : Rate::waker_fingerprint,
         hot_filters, afresh);
  for (const Probe& probe : set_.probes) {
    open(probe, Rate::thinned, hot_filters, afresh);
    const std::int32_t least = probe.for_newcomers ? target.least_unlisted() : 0;
    std::vector<std::string> filters =
        tid_filters(set_.reach == Reach::listed ? ranges_of(chosen) : ranges_without(chosen, least));
    if (filters.empty() && hot.empty()) filters.emplace_back(no_thread_filter);
    open(probe, Rate::each, std::move(filters), afresh);
  }
  stale_ = false;
}

void ProbeGroup::silence() {
  for (const Probe& probe : set_.probes) open(probe, Rate::each, {std::string(no_thread_filter)}, false);
}

void ProbeGroup::open(const Probe& probe, Rate rate, std::vector<std::string> filters, bool afresh) {
  Open& now = open_[{rate, &probe}];
  if (now.events && now.filters == filters && !afresh) return;
  perf_event_attr attributes = rate >= Rate::fingerprint ? set_.fingerprints->attributes : set_.attributes;
  if (rate != Rate::each)
    attributes.sample_period = rate == Rate::thinned ? budget_.period() : fingerprints_.period();
  auto events = std::make_unique<RingSet::Events>(rings_);
  for (const std::string& filter : filters)
    events->open(attributes, probe, filter, LocalTid::none, {index_, rate});
  now = {std::move(filters), std::move(events)};
}

}  // namespace tsuite
