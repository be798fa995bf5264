// What the live tests of the on-CPU commands share.
#pragma once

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

/// Prints the skip if this machine does not let users profile their own commands.
inline bool users_can_profile() {
  if (!can_trace() || !have_program("setpriv")) return false;
  const std::string level = read_file("/proc/sys/kernel/perf_event_paranoid").value_or("");
  if (trim(level) == "2") return true;
  skip("perf_event_paranoid is not 2");
  return false;
}

}  // namespace tsuite::test
