// The critical path in a report.
#pragma once

#include "common/render/report/report.hpp"
#include "why/path/path_log.hpp"

namespace tsuite::why {

/// A table after the findings, `critical_path` in JSON, or the rows of CSV.
void add_critical_path(Report& report, const PathLog& log, Format format);

}  // namespace tsuite::why
