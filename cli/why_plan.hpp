// What the commands that run the analysis of `why` ask of their session.
#pragma once

#include "cli/command_session.hpp"

namespace tsuite::cli {

inline Plan why_plan() {
  return {.wants = {Feature::switches, Feature::wakeups, Feature::switch_stacks, Feature::waker_stacks,
                    Feature::bystander_stacks, Feature::calls, Feature::block_io, Feature::cgroups,
                    Feature::sockets, Feature::lock_owners, Feature::runtime_waits, Feature::limits,
                    Feature::cpu_samples, Feature::cpu_times},
          .needs = {Feature::switches},
          .sampling = {.incidental = true}};
}

/// For those that are left running: `monitor` and `top`.
inline Plan lasting_why_plan(Nanos period) {
  Plan plan = why_plan();
  plan.always_live = true;
  plan.prints_live = true;
  plan.period = period;
  plan.pace = Pace::lasting;
  return plan;
}

}  // namespace tsuite::cli
