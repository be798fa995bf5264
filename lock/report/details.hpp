// The lines under a row of the lock table: who waited where, and who made them wait.
#pragma once

#include <string>
#include <vector>

#include "common/event/catalog.hpp"
#include "lock/report/result.hpp"

namespace tsuite::lock {

std::vector<std::string> detail_lines(const LockRow& row, View view, const Catalog& catalog,
                                      bool whole_stacks);

/// "worker (907)".
std::string thread_label(const ThreadTime& thread);

}  // namespace tsuite::lock
