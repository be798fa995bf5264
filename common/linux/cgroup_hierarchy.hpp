// Where one controller's cgroups are, in v1 or v2.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/linux/kernel.hpp"

namespace tsuite {

/// Paths are those of /proc/PID/cgroup. In a cgroup namespace "/" is its root, and "/.." lies above that.
class CgroupHierarchy {
 public:
  /// `controller` is its name in v1. If no v1 hierarchy has it, this is the one of v2.
  CgroupHierarchy(const Kernel& kernel, std::string_view controller);

  /// 0 is v2.
  int number() const { return number_; }
  bool unified() const { return number_ == 0; }
  /// This hierarchy's path in the text of a /proc/PID/cgroup.
  std::optional<std::string> path_in(std::string_view membership) const;
  /// Nothing if no mount reaches the cgroup.
  std::optional<std::string> folder_of(std::string_view path) const;
  /// Nothing for a folder outside this hierarchy's mounts.
  std::optional<std::string> path_of(std::string_view folder) const;
  /// The cgroup and those of its ancestors that a mount reaches, innermost first.
  std::vector<std::string> lineage(std::string_view path) const;
  /// One of the cgroup's files; empty if it cannot be read.
  std::string read(std::string_view path, std::string_view file) const;

 private:
  struct Mount {
    std::string root;
    std::string point;
  };
  void find_mounts(std::string_view controller);
  void find_namespace_root(const std::string& own_path);

  const Kernel& kernel_;
  int number_ = 0;
  std::vector<Mount> mounts_;
};

/// No limit is this high. v1 spells "no limit" as a number just under 2^63, and v2 as "max".
inline constexpr std::uint64_t cgroup_unlimited = std::uint64_t{1} << 62U;

/// The number after `name`, in a file of such lines as cpu.stat; 0 if there is none.
std::uint64_t cgroup_counter(std::string_view text, std::string_view name);

}  // namespace tsuite
