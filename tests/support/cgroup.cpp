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

struct Hierarchy {
  std::string root;
  bool unified = false;
};

bool lists_cpu(std::string_view text, char separator) {
  const std::vector<std::string_view> words = split(trim(text), separator);
  return std::find(words.begin(), words.end(), "cpu") != words.end();
}

Hierarchy find_hierarchy() {
  const std::string mounts = read_file("/proc/mounts").value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 4) continue;
    const std::string root(fields[1]);
    if (fields[2] == "cgroup" && lists_cpu(fields[3], ',')) return {root, false};
    if (fields[2] == "cgroup2" && lists_cpu(read_file(root + "/cgroup.controllers").value_or(""), ' ')) {
      return {root, true};
    }
  }
  return {};
}

const Hierarchy& hierarchy() {
  static const Hierarchy found = find_hierarchy();
  return found;
}

void set(const std::string& file, const std::string& value) {
  if (!write_file(file, value)) throw errno_error("cannot write " + file);
}

}  // namespace

bool Cgroup::available() {
  try {
    const Cgroup probe;
    probe.set_quota(50_ms);
    return true;
  } catch (const Error& error) {
    skip(error.what());
    return false;
  }
}

Cgroup::Cgroup(const Cgroup* parent) {
  static int made = 0;
  if (hierarchy().root.empty()) throw Error("the cpu controller is not mounted");
  const std::string above = parent != nullptr ? parent->path() : "";
  if (hierarchy().unified) set(hierarchy().root + above + "/cgroup.subtree_control", "+cpu");
  path_ = fmt::format("{}/tsuite-test-{}-{}", above, getpid(), made++);
  if (mkdir(folder().c_str(), 0755) != 0) throw errno_error("cannot create " + folder());
}

Cgroup::~Cgroup() {
  // A killed process leaves only once it has had the CPU to exit.
  for (int tries = 0; rmdir(folder().c_str()) != 0 && errno == EBUSY && tries < 1000; ++tries)
    sleep_for(10_ms);
}

std::string Cgroup::folder() const { return hierarchy().root + path_; }

void Cgroup::set_quota(Nanos quota, Nanos period) const {
  const std::string quota_us = std::to_string(quota.count() / 1000);
  const std::string period_us = std::to_string(period.count() / 1000);
  if (hierarchy().unified) {
    set(folder() + "/cpu.max", quota_us + " " + period_us);
  } else {
    set(folder() + "/cpu.cfs_period_us", period_us);
    set(folder() + "/cpu.cfs_quota_us", quota_us);
  }
}

void Cgroup::set_top_weight() const {
  if (hierarchy().unified) {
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
