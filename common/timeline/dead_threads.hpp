// Which dead threads are folded, and into which heirs.
#pragma once

#include <span>

#include "common/event/catalog.hpp"
#include "common/timeline/folding.hpp"
#include "common/timeline/thread_table.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite {

/// The target's dead threads and the others are counted apart. Of those that number more than
/// Scope::most_dead, the latest and the longest-lived stay, and so do the `spared`. The heirs of the rest
/// are made and counted up; the caller tells the observers, and then retires those that leave.
/// A report takes far more for each thread than its analysis did, so the `last` fold also takes from those
/// that were too many before.
Folding fold_the_dead(ThreadTable& table, const Catalog& catalog, const Scope& scope,
                      std::span<const Thread* const> spared, bool last);

}  // namespace tsuite
