// The cgroup hierarchy that holds the cpu controller, in v1 or v2.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"
#include "common/linux/cgroup_hierarchy.hpp"

namespace tsuite {

class CpuCgroups {
 public:
  explicit CpuCgroups(const Kernel& kernel) : kernel_(kernel), hierarchy_(kernel, "cpu") {}

  /// The hierarchy's number; 0 is v2.
  int hierarchy() const { return hierarchy_.number(); }
  bool exists(std::string_view path) const;
  /// The thread's cgroup; nothing if it has gone.
  std::optional<std::string> of_thread(LocalTid pid, LocalTid tid) const;
  /// The threads in the cgroup itself, in order; none if it is out of reach.
  std::vector<LocalTid> threads_in(std::string_view path) const;
  /// Turns the target's cgroups into paths inside the hierarchy. A folder of another hierarchy becomes the
  /// processes that it holds now. Throws if there is no such cgroup.
  void resolve(Target& target) const;

  /// Has read() cover this cgroup and its ancestors.
  void watch(std::string_view path);
  /// The watched cgroups that have a quota, as CgroupStat events stamped with the time of each reading.
  /// One without a quota says that its cgroup or an ancestor has one, and is out of reach.
  /// Quotas themselves are read again after `recheck`.
  std::vector<Event> read(Catalog& catalog, Nanos recheck = 500_ms);
  /// Whether the last read() found any.
  bool any_quota() const { return any_quota_; }

 private:
  struct Watched {
    Nanos next_check;  // of whether it has a quota
    std::uint32_t quota_us = 0;
    std::uint32_t period_us = 0;
    bool throttled_from_above = false;  // as cpu.stat.local tells, since Linux 6.6
  };
  void read_quota(const std::string& path, Watched& watched) const;
  Nanos throttled_in(std::string_view stat) const;

  const Kernel& kernel_;
  CgroupHierarchy hierarchy_;
  std::map<std::string, Watched, std::less<>> watched_;
  bool any_quota_ = false;
};

/// A cgroup as a user names it, as a path inside its hierarchy: "/sys/fs/cgroup/cpu/web/" gives "/web".
/// For filtering a file, where the recording machine's mounts are not known.
std::string plain_cgroup_path(std::string_view path);

}  // namespace tsuite
