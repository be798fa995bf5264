// The findings for blocked event loops.
#pragma once

#include "why/findings/findings.hpp"

namespace tsuite::why {

/// Adds them, and takes out those that only tell of the same synchronous calls.
void add_blocked_loops(const WhyResult& result, std::vector<Finding>& findings);
/// It reads after "node lost 30% of its time". `hottest` tells the culprit's hottest functions.
Wording word_blocked_loop(const Finding& finding, const std::string& hottest);

}  // namespace tsuite::why
