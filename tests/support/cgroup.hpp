// A cgroup of one controller, in version 1 or 2, that goes away with the object.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/units.hpp"

namespace tsuite::test {

/// Declare it before the processes that go into it, so that they end first.
class Cgroup {
 public:
  /// In v2 a cgroup of `memory` or of `io` has both.
  enum class Controller : std::uint8_t { cpu, memory, io };

  /// Whether cgroups with this controller's limits can be made here. If not, the skip has been printed.
  static bool available(Controller controller = Controller::cpu);

  /// Inside `parent`; or else at the top of the hierarchy, but for `memory` and `io` inside the caller's own
  /// cgroup, whose limits must go on holding. Throws Error.
  explicit Cgroup(const Cgroup* parent = nullptr, Controller controller = Controller::cpu);
  explicit Cgroup(Controller controller) : Cgroup(nullptr, controller) {}
  ~Cgroup();
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;

  /// Inside the hierarchy, as reports show it: "/tsuite-test-123-0".
  const std::string& path() const { return path_; }
  /// In the file system.
  std::string folder() const;
  bool unified() const;

  void set_quota(Nanos quota, Nanos period = 100_ms) const;
  void lift_quota() const;
  void set_memory_limit(std::uint64_t bytes) const;
  /// Only in v2.
  void set_memory_high(std::uint64_t bytes) const;
  /// For a disk such as "8:16". 0 lifts it.
  void set_write_limit(const std::string& disk, std::uint64_t bytes_a_second) const;
  /// A hundred times the usual share of the CPUs.
  void set_top_weight() const;
  /// A command that enters the cgroup, and then becomes `words` under the same pid.
  std::vector<std::string> command(const std::vector<std::string>& words) const;
  /// The same, in a cgroup namespace whose root is this cgroup. With `remount`, it sees only what lies below.
  /// It needs unshare and mount.
  std::vector<std::string> command_in_namespace(const std::vector<std::string>& words, bool remount) const;
  /// What cpu.stat has counted so far.
  Nanos throttled() const;

 private:
  Controller controller_;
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
