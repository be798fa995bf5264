// A cgroup of the cpu controller, in version 1 or 2, that goes away with the object.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/units.hpp"

namespace tsuite::test {

/// Declare it before the processes that go into it, so that they end first.
class Cgroup {
 public:
  /// Whether cgroups with a CPU quota can be made here. If not, the skip has been printed.
  static bool available();

  /// At the top of the hierarchy, or inside `parent`. Throws Error.
  explicit Cgroup(const Cgroup* parent = nullptr);
  ~Cgroup();
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;

  /// Inside the hierarchy, as reports show it: "/tsuite-test-123-0".
  const std::string& path() const { return path_; }
  /// In the file system.
  std::string folder() const;

  void set_quota(Nanos quota, Nanos period = 100_ms) const;
  /// A hundred times the usual share of the CPUs.
  void set_top_weight() const;
  /// A command that enters the cgroup, and then becomes `words` under the same pid.
  std::vector<std::string> command(const std::vector<std::string>& words) const;
  /// What cpu.stat has counted so far.
  Nanos throttled() const;

 private:
  std::string path_;
};

/// For a test of what a tracer can keep up with. Its commands get the CPUs ahead of the machine's other work,
/// where a cgroup can be made. `nice` would not do: it counts only within a session or cgroup.
class Precedence {
 public:
  Precedence();
  std::vector<std::string> command(const std::vector<std::string>& words) const {
    return cgroup_ ? cgroup_->command(words) : words;
  }

 private:
  std::optional<Cgroup> cgroup_;
};

}  // namespace tsuite::test
