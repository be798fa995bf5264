// What held goroutines up. Nothing shows who wakes one, so these findings have no chain and no culprit.
#pragma once

#include "why/findings/findings.hpp"

namespace tsuite::why {

std::vector<Finding> find_task_hold_ups(const WhyResult& result);
/// For a finding that has `tasks`.
Wording word_task_finding(const Finding& finding);
/// A sentence on the largest wait on a socket that may or may not be a hold-up; empty if there is none.
std::string word_unclear_tasks(const WhyResult& result);
/// For the Go programs of a target whose goroutines the trace does not show.
std::vector<Warning> unseen_goroutines(const WhyResult& result, const Catalog& catalog);

}  // namespace tsuite::why
