#include "common/linux/cgroup_limits.hpp"

#include <fmt/core.h>

#include "common/base/strings.hpp"
#include "common/linux/device.hpp"

namespace tsuite {
namespace {

using Kind = LimitStat::Kind;
using Controller = CgroupLimits::Group::Controller;

struct IoNames {
  Kind kind;
  std::uint64_t unit;
  const char* v1_limit;
  const char* v1_usage;
  const char* v1_direction;
  const char* v2_limit;
  const char* v2_usage;
};
constexpr IoNames io_names[] = {
    {Kind::read_bytes, 1024, "read_bps_device", "io_service_bytes", "Read", "rbps=", "rbytes="},
    {Kind::write_bytes, 1024, "write_bps_device", "io_service_bytes", "Write", "wbps=", "wbytes="},
    {Kind::read_requests, 1, "read_iops_device", "io_serviced", "Read", "riops=", "rios="},
    {Kind::write_requests, 1, "write_iops_device", "io_serviced", "Write", "wiops=", "wios="},
};

/// 0 for "max".
std::uint64_t number_in(std::string_view text) {
  return parse_integer<std::uint64_t>(trim(text)).value_or(0);
}

/// Of a line such as "8:16 rbps=2097152 wbps=max".
std::string_view device_of(std::string_view line) { return line.substr(0, line.find(' ')); }

/// The number after `key`, on the device's line.
std::uint64_t keyed_number(std::string_view text, std::string_view device, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (device_of(line) != device) continue;
    for (const std::string_view word : split(line, ' ')) {
      if (word.starts_with(key)) return number_in(word.substr(key.size()));
    }
  }
  return 0;
}

void add_io_limit(std::vector<LimitStat>& limits, const IoNames& names, std::string_view device,
                  std::uint64_t limit, std::uint64_t usage) {
  if (const std::optional<std::uint32_t> number = parse_device(device); number && limit != 0) {
    limits.push_back({.limit = limit,
                      .hits = static_cast<std::uint32_t>(usage / names.unit),
                      .device = *number,
                      .kind = names.kind});
  }
}

}  // namespace

std::vector<CgroupLimits::Group> CgroupLimits::groups_over(std::string_view membership) const {
  std::vector<Group> groups;
  for (const std::string& path : memory_.lineage(memory_.path_in(membership).value_or("")))
    groups.push_back({Controller::memory, path});
  for (const std::string& path : io_.lineage(io_.path_in(membership).value_or(""))) {
    groups.push_back({Controller::io, path});
    if (!io_.unified()) break;  // In v1 a throttle does not bind the cgroups below.
  }
  return groups;
}

std::vector<LimitStat> CgroupLimits::read(const Group& group, Catalog& catalog) {
  std::vector<LimitStat> limits = group.controller == Controller::memory
                                      ? read_memory(group.path)
                                      : (io_.unified() ? read_io_v2(group.path) : read_io_v1(group.path));
  for (LimitStat& limit : limits) limit.cgroup = catalog.intern(group.path);
  return limits;
}

void CgroupLimits::forget(const Group& group) {
  if (group.controller == Controller::memory) pressures_.erase(group.path);
}

std::vector<LimitStat> CgroupLimits::read_memory(const std::string& path) {
  const bool v2 = memory_.unified();
  const auto number = [&](const char* file) { return number_in(memory_.read(path, file)); };
  const std::uint64_t max = number(v2 ? "memory.max" : "memory.limit_in_bytes");
  const std::uint64_t high = v2 ? number("memory.high") : 0;
  const auto is_set = [](std::uint64_t limit) { return limit != 0 && limit < cgroup_unlimited; };
  if (!is_set(max) && !is_set(high)) return {};

  const std::string stat = memory_.read(path, "memory.stat");
  std::uint64_t refaults = 0;
  for (const char* name : {"workingset_refault", "workingset_refault_anon", "workingset_refault_file"})
    refaults += cgroup_counter(stat, fmt::format("{}{}", v2 ? "" : "total_", name));
  std::vector<LimitStat> limits;
  const auto add = [&](Kind kind, std::uint64_t limit, std::uint64_t reached) {
    if (!is_set(limit)) return;
    Pressure& last = pressures_[path].try_emplace(kind, Pressure{reached, refaults}).first->second;
    const std::uint64_t read_back = refaults > last.refaults ? refaults - last.refaults : 0;
    last = {reached, refaults,
            static_cast<std::uint32_t>(last.hits + (reached > last.reached ? 1 + read_back : 0))};
    limits.push_back({.limit = limit, .hits = last.hits, .kind = kind});
  };
  if (v2) {
    // memory.events also counts the limits of the cgroups below.
    std::string events = memory_.read(path, "memory.events.local");
    if (events.empty()) events = memory_.read(path, "memory.events");
    add(Kind::memory_max, max, cgroup_counter(events, "max"));
    add(Kind::memory_high, high, cgroup_counter(events, "high"));
  } else {
    // Where the limit with swap is no higher, only that one is ever reached.
    add(Kind::memory_max, max, number("memory.failcnt") + number("memory.memsw.failcnt"));
  }
  return limits;
}

std::vector<LimitStat> CgroupLimits::read_io_v1(const std::string& path) const {
  const auto read = [&](const char* name) { return io_.read(path, fmt::format("blkio.throttle.{}", name)); };
  std::vector<LimitStat> limits;
  for (const IoNames& names : io_names) {
    const std::string rules = read(names.v1_limit);
    const std::string usage = rules.empty() ? "" : read(names.v1_usage);
    for (const std::string_view line : split(rules, '\n')) {
      const std::string_view device = device_of(line);
      add_io_limit(limits, names, device, cgroup_counter(line, device),
                   cgroup_counter(usage, fmt::format("{} {}", device, names.v1_direction)));
    }
  }
  return limits;
}

std::vector<LimitStat> CgroupLimits::read_io_v2(const std::string& path) const {
  const std::string rules = io_.read(path, "io.max");
  const std::string usage = rules.empty() ? "" : io_.read(path, "io.stat");
  std::vector<LimitStat> limits;
  for (const std::string_view line : split(rules, '\n')) {
    const std::string_view device = device_of(line);
    for (const IoNames& names : io_names) {
      add_io_limit(limits, names, device, keyed_number(line, device, names.v2_limit),
                   keyed_number(usage, device, names.v2_usage));
    }
  }
  return limits;
}

}  // namespace tsuite
