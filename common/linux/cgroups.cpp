#include "common/linux/cgroups.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {
namespace {

bool lists_cpu(std::string_view names) {
  const std::vector<std::string_view> each = split(names, ',');
  return std::find(each.begin(), each.end(), "cpu") != each.end();
}

std::string tidy_path(std::string_view path) {
  std::string tidy;
  for (const std::string_view part : split(path, '/')) tidy.append("/").append(part);
  return tidy.empty() ? "/" : tidy;
}

/// What follows `prefix`, if that is a whole number of the path's components.
std::optional<std::string_view> beneath(std::string_view path, std::string_view prefix) {
  if (prefix == "/") return path;
  if (!path.starts_with(prefix) || (path.size() > prefix.size() && path[prefix.size()] != '/'))
    return std::nullopt;
  return path.substr(prefix.size());
}

std::uint64_t stat_field(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() == 2 && words[0] == name) return parse_integer<std::uint64_t>(words[1]).value_or(0);
  }
  return 0;
}

void collect_processes(const Kernel& kernel, const std::string& folder, std::vector<LocalTid>& pids) {
  const std::optional<std::string> listed = kernel.read_file(folder + "/cgroup.procs");
  if (!listed) return;
  for (const std::string_view line : split(*listed, '\n')) {
    if (const auto pid = parse_integer<std::int32_t>(line); pid > 0) pids.push_back(LocalTid{*pid});
  }
  for (const std::string& name : kernel.list_directory(folder))
    collect_processes(kernel, fmt::format("{}/{}", folder, name), pids);
}

}  // namespace

CpuCgroups::CpuCgroups(const Kernel& kernel) : kernel_(kernel) {
  const std::string own = kernel_.read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(own, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() >= 3 && lists_cpu(fields[1])) hierarchy_ = parse_integer<int>(fields[0]).value_or(0);
  }
  const std::string mounts = kernel_.read_file("/proc/self/mountinfo").value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 10 || !mount_point_.empty()) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (hierarchy_ == 0 ? type == "cgroup2" : type == "cgroup" && lists_cpu(fields.back())) {
      mount_root_ = fields[3];
      mount_point_ = fields[4];
    }
  }
}

std::optional<std::string> CpuCgroups::of_thread(LocalTid pid, LocalTid tid) const {
  const std::string text = kernel_.read_file(thread_file(pid, tid, "cgroup")).value_or("");
  const std::string prefix = fmt::format("{}:", hierarchy_);
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(prefix)) return std::string(line.substr(line.find(':', prefix.size()) + 1));
  }
  return std::nullopt;
}

std::string CpuCgroups::folder(std::string_view path) const {
  const std::optional<std::string_view> inside = beneath(path, mount_root_);
  return inside && !mount_point_.empty() ? mount_point_ + std::string(*inside) : "/nonexistent";
}

void CpuCgroups::resolve(Target& target) const {
  std::vector<std::string> paths;
  for (const std::string& given : target.cgroups) {
    const std::string tidy = tidy_path(given);
    const std::string plain = plain_cgroup_path(given);
    if (const auto inside = beneath(tidy, mount_point_);
        inside && !mount_point_.empty() && kernel_.path_exists(tidy)) {
      paths.push_back(tidy_path(mount_root_ + std::string(*inside)));
    } else if (kernel_.path_exists(folder(plain) + "/cgroup.procs")) {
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
  for (; !path.empty() && !watched_.contains(path);
       path = path.substr(0, std::max<std::size_t>(path.rfind('/'), 1))) {
    watched_.emplace(path, Watched{});
  }
}

void CpuCgroups::read_quota(const std::string& path, Watched& watched) const {
  const auto text = [&](const char* name) {
    return std::string(trim(kernel_.read_file(folder(path) + name).value_or("")));
  };
  const std::string limits =
      hierarchy_ == 0 ? text("/cpu.max") : text("/cpu.cfs_quota_us") + " " + text("/cpu.cfs_period_us");
  const std::vector<std::string_view> words = split(limits, ' ');
  // No quota reads "max" or "-1".
  watched.quota_us = words.size() == 2 ? parse_integer<std::uint32_t>(words[0]).value_or(0) : 0;
  watched.period_us = words.size() == 2 ? parse_integer<std::uint32_t>(words[1]).value_or(0) : 0;
}

std::vector<Event> CpuCgroups::read(Catalog& catalog) {
  std::vector<Event> events;
  const Nanos now = kernel_.now();
  for (auto entry = watched_.begin(); entry != watched_.end();) {
    auto& [path, watched] = *entry;
    if (now >= watched.next_check) {
      if (!kernel_.path_exists(folder(path))) {
        entry = watched_.erase(entry);
        continue;
      }
      read_quota(path, watched);
      watched.next_check = now + 500_ms;
    }
    if (const auto text =
            watched.quota_us == 0 ? std::nullopt : kernel_.read_file(folder(path) + "/cpu.stat")) {
      const std::uint64_t throttled =
          hierarchy_ == 0 ? stat_field(*text, "throttled_usec") * 1000 : stat_field(*text, "throttled_time");
      const CgroupStat reading{
          .cgroup = catalog.intern(path),
          .quota_us = watched.quota_us,
          .period_us = watched.period_us,
          .periods = static_cast<std::uint32_t>(stat_field(*text, "nr_periods")),
          .throttled = Nanos(static_cast<std::int64_t>(throttled)),
          .throttled_periods = static_cast<std::uint32_t>(stat_field(*text, "nr_throttled"))};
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
