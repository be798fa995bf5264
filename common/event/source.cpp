#include "common/event/source.hpp"

#include <algorithm>

#include "common/base/strings.hpp"

namespace tsuite {

bool Target::picks(LocalTid tid, std::string_view comm, std::string_view cgroup) const {
  return std::ranges::count(tids, tid) != 0 || (!comm.empty() && matches_comm(comm)) ||
         (!cgroup.empty() && matches_cgroup(cgroup));
}

bool Target::matches_comm(std::string_view comm) const {
  // The kernel keeps only the first 15 bytes of a name, and users type the whole of it.
  constexpr std::size_t longest_comm = 15;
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
