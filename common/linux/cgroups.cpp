#include "common/linux/cgroups.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/event/cgroup_path.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {
namespace {

std::string tidy_path(std::string_view path) {
  std::string tidy;
  for (const std::string_view part : split(path, '/')) tidy.append("/").append(part);
  return tidy.empty() ? "/" : tidy;
}

std::vector<LocalTid> ids_in(std::string_view listing) {
  std::vector<LocalTid> ids;
  for (const std::string_view line : split(listing, '\n')) {
    if (const auto id = parse_integer<std::int32_t>(line); id > 0) ids.push_back(LocalTid{*id});
  }
  return ids;
}

void collect_processes(const Kernel& kernel, const std::string& folder, std::vector<LocalTid>& pids) {
  const std::optional<std::string> listed = kernel.read_file(folder + "/cgroup.procs");
  if (!listed) return;
  append(pids, ids_in(*listed));
  for (const std::string& name : kernel.list_directory(folder))
    collect_processes(kernel, fmt::format("{}/{}", folder, name), pids);
}

}  // namespace

bool CpuCgroups::exists(std::string_view path) const {
  const std::optional<std::string> folder = hierarchy_.folder_of(path);
  return folder && kernel_.path_exists(*folder + "/cgroup.procs");
}

std::optional<std::string> CpuCgroups::of_thread(LocalTid pid, LocalTid tid) const {
  return hierarchy_.path_in(kernel_.read_file(thread_file(pid, tid, "cgroup")).value_or(""));
}

std::vector<LocalTid> CpuCgroups::threads_in(std::string_view path) const {
  std::vector<LocalTid> ids =
      ids_in(hierarchy_.read(path, hierarchy_.unified() ? "cgroup.threads" : "tasks"));
  std::ranges::sort(ids);
  return ids;
}

void CpuCgroups::resolve(Target& target) const {
  std::vector<std::string> paths;
  for (const std::string& given : target.cgroups) {
    const std::string tidy = tidy_path(given);
    const std::string plain = plain_cgroup_path(given);
    if (const auto path = hierarchy_.path_of(tidy); path && kernel_.path_exists(tidy)) {
      paths.push_back(*path);
    } else if (exists(plain)) {
      paths.push_back(plain);
    } else {
      const std::size_t before = target.pids.size();
      collect_processes(kernel_, tidy, target.pids);
      if (target.pids.size() > before) continue;
      throw Error(fmt::format("there is no cgroup {}, or it is empty", given),
                  "give its folder under /sys/fs/cgroup, or the path that /proc/PID/cgroup shows");
    }
  }
  target.cgroups = std::move(paths);
}

void CpuCgroups::watch(std::string_view path) {
  if (watched_.contains(path)) return;
  for (const std::string& each : hierarchy_.lineage(path)) watched_.try_emplace(each);
}

void CpuCgroups::read_quota(const std::string& path, Watched& watched) const {
  const auto text = [&](const char* name) { return std::string(trim(hierarchy_.read(path, name))); };
  const std::string limits = hierarchy_.unified()
                                 ? text("cpu.max")
                                 : fmt::format("{} {}", text("cpu.cfs_quota_us"), text("cpu.cfs_period_us"));
  const std::vector<std::string_view> words = split(limits, ' ');
  // No quota reads "max" or "-1".
  watched.quota_us = words.size() == 2 ? parse_integer<std::uint32_t>(words[0]).value_or(0) : 0;
  watched.period_us = words.size() == 2 ? parse_integer<std::uint32_t>(words[1]).value_or(0) : 0;
  watched.throttled_from_above = watched.quota_us == 0 && !hierarchy_.folder_of(parent_cgroup(path)) &&
                                 throttled_in(hierarchy_.read(path, "cpu.stat.local")) > 0_ns;
}

Nanos CpuCgroups::throttled_in(std::string_view stat) const {
  return Nanos(static_cast<std::int64_t>(hierarchy_.unified() ? cgroup_counter(stat, "throttled_usec") * 1000
                                                              : cgroup_counter(stat, "throttled_time")));
}

std::vector<Event> CpuCgroups::read(Catalog& catalog, Nanos recheck) {
  std::vector<Event> events;
  const Nanos now = kernel_.now();
  for (auto entry = watched_.begin(); entry != watched_.end();) {
    auto& [path, watched] = *entry;
    if (now >= watched.next_check) {
      if (!exists(path)) {
        entry = watched_.erase(entry);
        continue;
      }
      read_quota(path, watched);
      watched.next_check = now + recheck;
    }
    if (const std::string text = watched.quota_us == 0 ? "" : hierarchy_.read(path, "cpu.stat");
        !text.empty()) {
      const CgroupStat reading{
          .cgroup = catalog.intern(path),
          .quota_us = watched.quota_us,
          .period_us = watched.period_us,
          .periods = static_cast<std::uint32_t>(cgroup_counter(text, "nr_periods")),
          .throttled = throttled_in(text),
          .throttled_periods = static_cast<std::uint32_t>(cgroup_counter(text, "nr_throttled"))};
      events.push_back({.time = kernel_.now(), .payload = reading});
    } else if (watched.throttled_from_above) {
      const CgroupStat reading{.cgroup = catalog.intern(parent_cgroup(path)),
                               .throttled = throttled_in(hierarchy_.read(path, "cpu.stat.local"))};
      events.push_back({.time = kernel_.now(), .payload = reading});
    }
    ++entry;
  }
  any_quota_ = !events.empty();
  return events;
}

std::string plain_cgroup_path(std::string_view path) {
  const std::string tidy = tidy_path(path);
  for (const char* mount : {"/sys/fs/cgroup/cpu", "/sys/fs/cgroup/cpu,cpuacct", "/sys/fs/cgroup"}) {
    if (const auto inside = beneath(tidy, mount)) return tidy_path(*inside);
  }
  return tidy_path(path);
}

}  // namespace tsuite
