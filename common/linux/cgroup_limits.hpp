// The limits that cgroups put on memory and I/O, in v1 or v2.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/event/event.hpp"
#include "common/linux/cgroup_hierarchy.hpp"

namespace tsuite {

/// What LimitStat::hits counts, modulo 2^32:
/// - Memory: between two readings it grows only if the limit was reached, by one and by the pages that the
///   cgroup had to read back.
/// - I/O: the KiB or requests that were submitted. No kernel counts the ones that it delayed.
class CgroupLimits {
 public:
  struct Group {
    enum class Controller : std::uint8_t { memory, io };
    Controller controller = Controller::memory;
    std::string path;

    auto operator<=>(const Group&) const = default;
  };

  explicit CgroupLimits(const Kernel& kernel) : memory_(kernel, "memory"), io_(kernel, "blkio") {}

  /// Those whose limits would bind a process, from the text of its /proc/PID/cgroup.
  std::vector<Group> groups_over(std::string_view membership) const;
  /// Nothing if it has no limit, or is gone.
  std::vector<LimitStat> read(const Group& group, Catalog& catalog);
  void forget(const Group& group);

 private:
  struct Pressure {
    std::uint64_t reached = 0;
    std::uint64_t refaults = 0;
    std::uint32_t hits = 0;
  };
  std::vector<LimitStat> read_memory(const std::string& path);
  std::vector<LimitStat> read_io_v1(const std::string& path) const;
  std::vector<LimitStat> read_io_v2(const std::string& path) const;

  CgroupHierarchy memory_;
  CgroupHierarchy io_;
  std::map<std::string, std::map<LimitStat::Kind, Pressure>> pressures_;
};

}  // namespace tsuite
