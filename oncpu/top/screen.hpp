// What `cpu top` shows of one interval.
#pragma once

#include <string>
#include <vector>

#include "oncpu/profile/profile_report.hpp"
#include "oncpu/top/terminal.hpp"

namespace tsuite::oncpu {

/// The flat profile of the interval. In a table, `callers` adds the commonest callers under each function.
Report interval_report(const Samples& samples, Span interval, const ProfileView& view, bool callers);

/// The table, cut to the terminal, above a last line that holds `status`.
std::vector<std::string> screen_lines(const Table& table, const std::string& status, Terminal::Size size,
                                      std::optional<std::size_t> row_limit, bool colour);

}  // namespace tsuite::oncpu
