// Gives the groups of a tally their names, and puts them in order.
#pragma once

#include <vector>

#include "lock/report/tally.hpp"

namespace tsuite::lock {

std::vector<LockRow> make_rows(const Catalog& catalog, const Tally& tally);

}  // namespace tsuite::lock
