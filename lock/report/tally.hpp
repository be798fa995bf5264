// What --baseline compares of a lock report.
#pragma once

#include "common/render/comparison/comparison.hpp"
#include "lock/report/render.hpp"

namespace tsuite::lock {

/// The waits of each row, by its name and the waiters' call site. `side` is for the flame graph.
Tally tally(const LockResult& result, const Catalog& catalog, Nanos duration, Side side);

}  // namespace tsuite::lock
