#include "common/event/source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"

namespace tsuite {

std::vector<std::string> Target::as_options(std::string_view quote) const {
  std::vector<std::string> parts;
  for (const LocalTid pid : pids) parts.push_back(fmt::format("-p {}", raw(pid)));
  for (const LocalTid tid : tids) parts.push_back(fmt::format("-t {}", raw(tid)));
  for (const std::string& comm : comms) parts.push_back(fmt::format("--comm {0}{1}{0}", quote, comm));
  for (const std::string& cgroup : cgroups) parts.push_back("--cgroup " + cgroup);
  return parts;
}

bool Target::picks(LocalTid tid, std::string_view comm, std::string_view cgroup) const {
  return std::ranges::count(tids, tid) != 0 || (!comm.empty() && matches_comm(comm)) ||
         (!cgroup.empty() && matches_cgroup(cgroup));
}

bool Target::matches_comm(std::string_view comm) const {
  // Users type the whole of a name that the kernel has cut.
  return std::any_of(comms.begin(), comms.end(), [&](const std::string& glob) {
    return glob_matches(glob, comm) || (comm.size() == longest_comm && glob.starts_with(comm));
  });
}

bool Target::matches_cgroup(std::string_view path) const {
  return std::any_of(cgroups.begin(), cgroups.end(), [&](const std::string& ancestor) {
    return ancestor == "/" ||
           (path.starts_with(ancestor) && (path.size() == ancestor.size() || path[ancestor.size()] == '/'));
  });
}

}  // namespace tsuite
