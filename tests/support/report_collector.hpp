// Keeps the JSON that tsuite gives in any test, for scripts/promises to check against the schema.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace tsuite::test {

/// A program has started in `folder`. It is of interest if one of its words is tsuite.
void expect_report(pid_t pid, const std::vector<std::string>& words, const std::string& folder);
/// It has succeeded, and printed `out`.
void collect_report(pid_t pid, std::string_view out);

}  // namespace tsuite::test
