// Where the chains end, ranked by how much of the target's time off the CPU they explain.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "why/report/cause_lines.hpp"

namespace tsuite::why {

struct RootCause {
  enum class Kind : std::uint8_t { cpu, run_queue, timer, device, network, interrupt, unknown };
  Kind kind = Kind::unknown;
  /// Nobody was kept waiting: it is an idle thread's time, or a thread's own sleep or timeout.
  bool idle = false;
  /// For Kind::unknown, why the chain ends here.
  Unexplained unexplained = Unexplained::none;
  /// The last thread in the chains, and what it was doing.
  CauseLine line;
};

/// "cpu", "run-queue" and so on.
std::string_view kind_name(RootCause::Kind kind);

/// Largest first, and idle ones last. They add up to the blocked and runnable time of all of the threads.
std::vector<RootCause> root_causes(const WhyResult& result);

}  // namespace tsuite::why
