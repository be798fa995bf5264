// Gives the groups of a tally their names, and puts them in order.
#pragma once

#include <vector>

#include "lock/report/totals.hpp"

namespace tsuite::lock {

std::vector<LockRow> make_rows(const Catalog& catalog, const LockTotals& tally);

}  // namespace tsuite::lock
