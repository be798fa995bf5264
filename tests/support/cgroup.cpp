#include "tests/support/cgroup.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Controller = Cgroup::Controller;

struct Hierarchy {
  std::string root;
  bool unified = false;
  std::string options;
  std::string own;  // this process's cgroup; empty for the root
};

bool lists(std::string_view text, char separator, std::string_view word) {
  const std::vector<std::string_view> words = split(trim(text), separator);
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// No `controller` stands for v2. A container's mount may begin at that cgroup.
std::string own_cgroup(const std::string& root, std::string_view controller) {
  const std::string text = read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    const bool ours =
        controller.empty() ? fields.front() == "0" : fields.size() == 3 && lists(fields[1], ',', controller);
    std::string path(fields.back());
    if (ours && path != "/" && path_exists(root + path)) return path;
  }
  return "";
}

Hierarchy find_hierarchy(std::string_view v1_name, std::string_view v2_name) {
  const std::string mounts = read_file("/proc/mounts").value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 4) continue;
    const std::string root(fields[1]);
    if (fields[2] == "cgroup" && lists(fields[3], ',', v1_name))
      return {root, false, std::string(fields[3]), own_cgroup(root, v1_name)};
    if (fields[2] == "cgroup2" && lists(read_file(root + "/cgroup.controllers").value_or(""), ' ', v2_name))
      return {root, true, std::string(fields[3]), own_cgroup(root, "")};
  }
  return {};
}

const Hierarchy& hierarchy(Controller controller) {
  static const Hierarchy found[] = {find_hierarchy("cpu", "cpu"), find_hierarchy("memory", "memory"),
                                    find_hierarchy("blkio", "io")};
  return found[static_cast<std::size_t>(controller)];
}

void set(const std::string& file, const std::string& value) {
  if (!write_file(file, value)) throw errno_error("cannot write " + file);
}

}  // namespace

bool Cgroup::available(Controller controller) {
  try {
    const Cgroup probe(controller);
    if (controller == Controller::cpu) probe.set_quota(50_ms);
    if (controller == Controller::io && !probe.unified() &&
        !path_exists(probe.folder() + "/blkio.throttle.write_bps_device"))
      throw Error("this kernel cannot throttle I/O");
    return true;
  } catch (const Error& error) {
    skip(error.what());
    return false;
  }
}

Cgroup::Cgroup(const Cgroup* parent, Controller controller) : controller_(controller) {
  static int made = 0;
  const Hierarchy& home = hierarchy(controller);
  if (home.root.empty()) throw Error("the cgroup controller is not mounted");
  const bool cpu = controller == Controller::cpu;
  const std::string above = parent != nullptr ? parent->path() : (cpu ? "" : home.own);
  if (home.unified) set(home.root + above + "/cgroup.subtree_control", cpu ? "+cpu" : "+memory +io");
  path_ = fmt::format("{}/tsuite-test-{}-{}", above, getpid(), made++);
  if (mkdir(folder().c_str(), 0755) != 0) throw errno_error("cannot create " + folder());
}

Cgroup::~Cgroup() {
  // A killed process leaves only once it has had the CPU to exit.
  for (int tries = 0; rmdir(folder().c_str()) != 0 && errno == EBUSY && tries < 1000; ++tries)
    sleep_for(10_ms);
}

std::string Cgroup::folder() const { return hierarchy(controller_).root + path_; }

bool Cgroup::unified() const { return hierarchy(controller_).unified; }

void Cgroup::set_quota(Nanos quota, Nanos period) const {
  const std::string quota_us = std::to_string(quota.count() / 1000);
  const std::string period_us = std::to_string(period.count() / 1000);
  if (unified()) {
    set(folder() + "/cpu.max", quota_us + " " + period_us);
  } else {
    set(folder() + "/cpu.cfs_period_us", period_us);
    set(folder() + "/cpu.cfs_quota_us", quota_us);
  }
}

void Cgroup::lift_quota() const {
  set(folder() + (unified() ? "/cpu.max" : "/cpu.cfs_quota_us"), unified() ? "max" : "-1");
}

void Cgroup::set_memory_limit(std::uint64_t bytes) const {
  set(folder() + (unified() ? "/memory.max" : "/memory.limit_in_bytes"), std::to_string(bytes));
}

void Cgroup::set_memory_high(std::uint64_t bytes) const {
  set(folder() + "/memory.high", std::to_string(bytes));
}

void Cgroup::set_write_limit(const std::string& disk, std::uint64_t bytes_a_second) const {
  const std::string rate = std::to_string(bytes_a_second);
  if (unified()) {
    set(folder() + "/io.max", fmt::format("{} wbps={}", disk, bytes_a_second == 0 ? "max" : rate));
  } else {
    set(folder() + "/blkio.throttle.write_bps_device", fmt::format("{} {}", disk, rate));
  }
}

void Cgroup::set_top_weight() const {
  if (unified()) {
    set(folder() + "/cpu.weight", "10000");
  } else {
    set(folder() + "/cpu.shares", "102400");
  }
}

std::vector<std::string> Cgroup::command(const std::vector<std::string>& words) const {
  std::vector<std::string> result = {"sh", "-c", R"(echo $$ > "$0" && exec "$@")",
                                     folder() + "/cgroup.procs"};
  result.insert(result.end(), words.begin(), words.end());
  return result;
}

std::vector<std::string> Cgroup::command_in_namespace(const std::vector<std::string>& words,
                                                      bool remount) const {
  const Hierarchy& home = hierarchy(controller_);
  std::vector<std::string> result = {"unshare", "--cgroup", "--mount"};
  if (remount) {
    result.insert(result.end(),
                  {"sh", "-c", R"(umount -l "$2" && mount -t "$0" -o "$1" none "$2" && shift 2 && exec "$@")",
                   home.unified ? "cgroup2" : "cgroup", home.options, home.root});
  }
  result.insert(result.end(), words.begin(), words.end());
  return command(result);
}

Nanos Cgroup::throttled() const {
  const std::string text = read_file(folder() + "/cpu.stat").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    const std::int64_t value = fields.size() == 2 ? parse_integer<std::int64_t>(fields[1]).value_or(0) : 0;
    if (fields.front() == "throttled_time") return Nanos(value);
    if (fields.front() == "throttled_usec") return 1_us * value;
  }
  throw Error("no throttled time in " + folder() + "/cpu.stat");
}

Precedence::Precedence() {
  try {
    cgroup_.emplace().set_top_weight();
  } catch (const Error&) {
    cgroup_.reset();
  }
}

}  // namespace tsuite::test
