// What --baseline compares of `why`.
#pragma once

#include "common/render/comparison/comparison.hpp"
#include "why/analysis/result.hpp"

namespace tsuite::why {

/// The hold-ups, by the threads' name, the lock or reason, and the call site. Findings alone would not do, as
/// one that fell just short of being a finding would seem to have gone.
Tally tally(const WhyResult& result, const Catalog& catalog);

}  // namespace tsuite::why
