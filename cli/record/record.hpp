// The one implementation behind `record`, `sched record`, `lock record` and `cpu record`.
#pragma once

#include "cli/record/settings.hpp"

namespace tsuite::cli {

/// Returns the exit status.
int record(const Arguments& arguments, const Subjects& subjects);

}  // namespace tsuite::cli
