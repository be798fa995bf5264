// What every report says of the trace behind it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/units.hpp"

namespace tsuite {

/// A named reason for doubt: see Doubt.
struct Warning {
  std::string name;
  std::uint64_t count = 0;
  std::string message;

  /// The count, if there is one, and the message.
  std::string text() const { return count == 0 ? message : std::to_string(count) + " " + message; }
};

struct TraceSummary {
  Span window;
  std::uint32_t cpus = 0;
  std::uint64_t events = 0;  // traced events inside the window
  std::uint64_t lost_events = 0;
  bool lost_uncounted = false;  // events were lost, and the trace does not say how many
  std::vector<Warning> warnings;
};

}  // namespace tsuite
