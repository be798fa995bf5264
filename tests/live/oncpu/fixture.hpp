// What the live tests of the on-CPU commands share.
#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {

/// The JSON line that a workload printed among other output.
inline Json workload_truth(std::string_view output) {
  const std::size_t begin = output.find('{');
  return Json::parse(output.substr(begin, output.find('}', begin) + 1 - begin));
}

/// The row with this name; null if there is none.
inline Json row_named(const Json& rows, std::string_view name) {
  for (const Json& row : rows.items()) {
    if (row["name"].text() == name) return row;
  }
  return {};
}

/// Runs tsuite as nobody, from a folder that nobody can reach.
class Unprivileged {
 public:
  /// Prints the skip if this machine does not let users profile their own commands.
  static bool possible() {
    if (!can_trace() || !have_program("setpriv")) return false;
    const std::string level = read_file("/proc/sys/kernel/perf_event_paranoid").value_or("");
    if (trim(level) == "2") return true;
    skip("perf_event_paranoid is not 2");
    return false;
  }

  Unprivileged() : tsuite_(copy(tsuite_program())) { chmod(folder_.path().c_str(), 0755); }

  std::string copy(const std::string& program) const {
    std::string path = folder_.write(base_name(program), read_file(program).value());
    chmod(path.c_str(), 0755);
    return path;
  }

  Outcome run_tsuite(std::vector<std::string> words) const {
    words.insert(words.begin(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", tsuite_});
    return run(words, {}, folder_.path());
  }

 private:
  TempDir folder_;
  std::string tsuite_;
};

}  // namespace tsuite::test
