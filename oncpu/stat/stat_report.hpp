// The report of `stat`.
#pragma once

#include "common/render/report/report.hpp"
#include "oncpu/stat/counts.hpp"

namespace tsuite::oncpu {

Report stat_report(const Statistics& statistics);

}  // namespace tsuite::oncpu
