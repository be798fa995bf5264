#include "common/capture/perf/ring_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <utility>

#include "common/linux/access.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {

RingSet::Events::~Events() {
  rings_.closed_.insert(rings_.closed_.end(), ids_.begin(), ids_.end());
  rings_.descriptors_ -= ids_.size();
}

void RingSet::Events::open(perf_event_attr attributes, const Probe& probe, const std::string& filter,
                           LocalTid thread, Origin origin) {
  attributes.config = probe.config;
  attributes.disabled = 1;
  if (thread == LocalTid::none) attributes.inherit = 0;
  const std::string both = filter.empty() || probe.filter.empty()
                               ? probe.filter + filter
                               : fmt::format("({})&&{}", filter, probe.filter);
  rings_.kernel_.reserve_descriptors(rings_.descriptors_ + 3 * rings_.online_.size());
  for (const Cpu cpu : rings_.online_) {
    std::unique_ptr<PerfEvent> event = rings_.kernel_.open_perf_event(attributes, thread, cpu);
    const auto id = event ? event->start(rings_.rings_.at(cpu)->owner(), both) : std::nullopt;
    if (!id && errno == ESRCH) break;
    if (!id && errno == ENODEV) continue;  // The CPU has just gone offline.
    if (!id) throw event ? errno_error("cannot set up " + probe.name) : perf_obstacle(errno, probe.name);
    rings_.origins_[*id] = origin;
    ++rings_.descriptors_;
    ids_.push_back(*id);
    events_.push_back(std::move(event));
  }
  opened = rings_.now();
}

void RingSet::Events::set_period(std::uint64_t period) const {
  for (const auto& event : events_) event->set_period(period);
}

void RingSet::Events::hand_over(Handles& handles) {
  std::ranges::move(std::exchange(events_, {}), std::back_inserter(handles));
}

RingSet::RingSet(const CapturePlan& plan, Kernel& kernel, LocalTid own_pid)
    : plan_(plan), kernel_(kernel), own_pid_(own_pid) {
  follow_hotplug();
}

bool RingSet::follow_hotplug() {
  std::vector<Cpu> online;
  bool arrivals = false;
  const std::vector<Cpu> listed = list_cpus("online", kernel_);
  kernel_.reserve_descriptors(descriptors_ + 3 * listed.size());
  for (const Cpu cpu : listed) {
    if (!std::binary_search(online_.begin(), online_.end(), cpu)) {
      // Going offline detaches a CPU's events for good.
      auto owner = kernel_.open_perf_event(plan_.ring_owner, plan_.cpu_wide ? LocalTid::none : own_pid_, cpu);
      if (!owner && errno == ENODEV) continue;
      if (!owner) throw perf_obstacle(errno, "a perf_event ring");
      rings_[cpu] = std::make_unique<PerfRing>(std::move(owner), plan_.ring_bytes);
      arrivals = true;
    }
    online.push_back(cpu);
  }
  online_ = std::move(online);
  return arrivals;
}

const RingSet::Origin* RingSet::origin(std::uint64_t id) const {
  const auto found = origins_.find(id);
  return found == origins_.end() ? nullptr : &found->second;
}

void RingSet::forget_closed_events() {
  for (const std::uint64_t id : closed_) origins_.erase(id);
  closed_.clear();
}

}  // namespace tsuite
