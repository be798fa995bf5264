#include "common/capture/memory_watch.hpp"

#include <malloc.h>

#include <algorithm>

#include "common/base/limits.hpp"
#include "common/base/strings.hpp"
#include "common/linux/proc_fields.hpp"

namespace tsuite {
namespace {

/// Enough for the events that are on their way, and for a small report.
constexpr std::uint64_t least_room = 8 * limits::mib;
constexpr Nanos check_interval = 50_ms;
/// Without a limit, only the setting of one is to be noticed.
constexpr Nanos unlimited_interval = 1_s;

std::uint64_t less(std::uint64_t whole, std::uint64_t part) { return whole - std::min(whole, part); }

}  // namespace

void MemoryWatch::start() { first_bytes_ = own_bytes(); }

std::uint64_t MemoryWatch::own_bytes() const {
  return status_bytes(kernel_.read_file("/proc/self/status").value_or(""), "RssAnon").value_or(0);
}

std::optional<MemoryWatch::Shortage> MemoryWatch::check() {
  const Nanos now = kernel_.now();
  if (now < next_check_) return std::nullopt;
  next_check_ = now + unlimited_interval;
  const bool v2 = hierarchy_.unified();
  const std::string membership = kernel_.read_file("/proc/self/cgroup").value_or("");
  for (const std::string& cgroup : hierarchy_.lineage(hierarchy_.path_in(membership).value_or(""))) {
    const auto number = [&](const char* file) {
      return parse_integer<std::uint64_t>(trim(hierarchy_.read(cgroup, file)));
    };
    const std::uint64_t limit =
        number(v2 ? "memory.max" : "memory.limit_in_bytes").value_or(cgroup_unlimited);
    if (limit >= cgroup_unlimited) continue;
    next_check_ = now + check_interval;
    const std::uint64_t needed = least_room + report_factor_ * less(own_bytes(), first_bytes_);
    const std::uint64_t used = number(v2 ? "memory.current" : "memory.usage_in_bytes").value_or(0);
    if (less(limit, used) >= needed) continue;
    const std::uint64_t room = less(limit, less(used, reclaimable_in(cgroup)));
    if (room < needed) return Shortage{cgroup, limit, room};
  }
  return std::nullopt;
}

// A cgroup that reads or writes files sits at its limit all the time, and is in no danger from that.
std::uint64_t MemoryWatch::reclaimable_in(const std::string& cgroup) const {
  const std::string stat = hierarchy_.read(cgroup, "memory.stat");
  if (hierarchy_.unified()) {
    return cgroup_counter(stat, "active_file") + cgroup_counter(stat, "inactive_file") +
           cgroup_counter(stat, "slab_reclaimable");
  }
  // v1 does not say how much of the kernel's memory is caches of names and inodes, which can be all of it.
  return cgroup_counter(stat, "total_active_file") + cgroup_counter(stat, "total_inactive_file") +
         parse_integer<std::uint64_t>(trim(hierarchy_.read(cgroup, "memory.kmem.usage_in_bytes")))
             .value_or(0);
}

void release_free_memory() { malloc_trim(0); }

}  // namespace tsuite
