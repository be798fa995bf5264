// The names under which threads are summed, and what those tell of a service.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/timeline/timeline.hpp"
#include "monitor/settings.hpp"

namespace tsuite::monitor {

/// The group of all that has no room for one of its own.
inline constexpr std::string_view other_group = "other";

using Labels = std::vector<std::pair<std::string, std::string>>;

/// What a cgroup's path tells. Each may be empty.
struct CgroupIdentity {
  std::string unit;  // systemd's innermost service or scope
  std::string container_id;
  std::string pod_uid;
};
CgroupIdentity identify_cgroup(std::string_view path);

/// Printable, of bounded length, and "unknown" for a name that the trace does not give.
std::string group_name(std::string_view name);
/// As the trace has it.
std::string_view raw_group_of(const Thread& thread, const Catalog& catalog, GroupBy by);

/// `cgroup` or `comm`, and then what the cgroup's path tells.
Labels labels_of(const std::string& group, GroupBy by);
/// Only what the path tells, with `prefix` before each label's name.
Labels identity_labels(std::string_view cgroup, std::string_view prefix = "");
/// What a profile is filed under: a pod, a container, a unit or else the group's own name.
std::string service_of(const std::string& group, GroupBy by);

}  // namespace tsuite::monitor
