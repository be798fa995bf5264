// What the capture's live tests share.
#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/linux/access.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {

/// The rows of `sched latency --format json` with this name.
inline std::vector<Json> threads_named(const Json& report, std::string_view comm) {
  std::vector<Json> rows = report["threads"].items();
  std::erase_if(rows, [&](const Json& row) { return row["comm"].is_null() || row["comm"].text() != comm; });
  return rows;
}

/// What a workload printed as "measured NAME VALUE".
inline double measured(const Outcome& outcome, const std::string& name) {
  const std::string label = "measured " + name + " ";
  const std::size_t start = outcome.err.find(label);
  REQUIRE(start != std::string::npos);
  return std::stod(outcome.err.substr(start + label.size()));
}

inline bool has_instance(pid_t tracer) {
  const std::vector<std::string> names = list_directory(tracefs_directory() + "/instances");
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    return name.starts_with(fmt::format("tsuite-{}-", tracer));
  });
}

/// The microseconds of the folded lines that hold `part`.
inline std::int64_t folded_time(std::string_view folded, std::string_view part) {
  std::int64_t total = 0;
  for (const std::string_view line : split(folded, '\n')) {
    if (contains(line, part)) total += parse_integer<std::int64_t>(line.substr(line.rfind(' ') + 1)).value();
  }
  return total;
}

}  // namespace tsuite::test
