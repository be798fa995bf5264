#include "common/capture/perf/ring_set.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/linux/access.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {

RingSet::Events::~Events() {
  rings_.closed_.insert(rings_.closed_.end(), ids_.begin(), ids_.end());
  rings_.descriptors_ -= descriptors_.size();
}

void RingSet::Events::open(perf_event_attr attributes, const Probe& probe, const std::string& filter,
                           LocalTid thread, Origin origin) {
  attributes.config = probe.config;
  attributes.disabled = 1;
  if (thread == LocalTid::none) attributes.inherit = 0;
  const std::string both =
      filter.empty() || probe.filter.empty() ? probe.filter + filter : probe.filter + "&&(" + filter + ")";
  reserve_descriptors(rings_.descriptors_ + 3 * rings_.online_.size());
  for (const Cpu cpu : rings_.online_) {
    Fd event = open_perf_event(attributes, thread, cpu);
    if (!event && errno == ESRCH) break;
    if (!event && errno == ENODEV) continue;  // The CPU has just gone offline.
    if (!event) throw perf_obstacle(errno, probe.name);
    std::uint64_t id = 0;
    const bool ready = ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, rings_.rings_.at(cpu)->fd()) == 0 &&
                       (both.empty() || ioctl(event.get(), PERF_EVENT_IOC_SET_FILTER, both.c_str()) == 0) &&
                       ioctl(event.get(), PERF_EVENT_IOC_ID, &id) == 0 &&
                       ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0) == 0;
    if (!ready && (errno == ESRCH || errno == ENODEV)) break;
    if (!ready) throw errno_error("cannot set up " + probe.name);
    rings_.origins_[id] = origin;
    ++rings_.descriptors_;
    ids_.push_back(id);
    descriptors_.push_back(std::move(event));
  }
  opened = monotonic_now();
}

void RingSet::Events::set_period(std::uint64_t period) const {
  for (const Fd& event : descriptors_) ioctl(event.get(), PERF_EVENT_IOC_PERIOD, &period);
}

RingSet::RingSet(const CapturePlan& plan) : plan_(plan) { follow_hotplug(); }

bool RingSet::follow_hotplug() {
  std::vector<Cpu> online;
  bool arrivals = false;
  const std::vector<Cpu> listed = list_cpus("online");
  reserve_descriptors(descriptors_ + 3 * listed.size());
  for (const Cpu cpu : listed) {
    if (!std::binary_search(online_.begin(), online_.end(), cpu)) {
      // Going offline detaches a CPU's events for good.
      Fd owner = open_perf_event(plan_.ring_owner, plan_.cpu_wide ? LocalTid::none : LocalTid{getpid()}, cpu);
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
