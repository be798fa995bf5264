// Throttling that no reading of cpu.stat confirms.
#pragma once

#include <algorithm>

#include "sched/blame/explanation.hpp"

namespace tsuite::sched {

/// Reports that show such a delay owe the reader the doubt maybe_throttled.
inline bool met_hidden_quota(const Explanation& delay) {
  return std::ranges::any_of(delay.by_thread, [](const Culprit& culprit) {
    return culprit.cause == Share::Cause::throttled && !culprit.cgroup;
  });
}

}  // namespace tsuite::sched
