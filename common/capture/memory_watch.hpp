// Says when tsuite must stop tracing so as not to be killed at a cgroup's memory limit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/linux/cgroup_hierarchy.hpp"

namespace tsuite {

/// Watches the hard limits of tsuite's own cgroup and its ancestors, in v1 or v2.
class MemoryWatch {
 public:
  struct Shortage {
    std::string cgroup;
    std::uint64_t limit = 0;
    std::uint64_t room = 0;  // free, or held by what the kernel can reclaim
  };

  /// See CaptureRequest::report_factor.
  MemoryWatch(const Kernel& kernel, std::uint32_t report_factor)
      : kernel_(kernel), hierarchy_(kernel, "memory"), report_factor_(report_factor) {}

  /// What tsuite gains from now on is taken for the analysis's, which making the report multiplies.
  void start();
  /// Cheap enough to call for each batch.
  std::optional<Shortage> check();

 private:
  std::uint64_t own_bytes() const;
  std::uint64_t reclaimable_in(const std::string& cgroup) const;

  const Kernel& kernel_;
  CgroupHierarchy hierarchy_;
  std::uint32_t report_factor_;
  std::uint64_t first_bytes_ = 0;
  Nanos next_check_;
};

/// Gives the kernel what the allocator has kept of freed memory.
void release_free_memory();

}  // namespace tsuite
