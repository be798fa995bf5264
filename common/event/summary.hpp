// What every report says of the trace behind it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/ranges.hpp"
#include "common/event/event.hpp"

namespace tsuite {

class Catalog;

/// A doubt, in words. They are all made from the table in doubt_table.hpp.
struct Warning {
  std::string name;
  std::uint64_t count = 0;
  std::string message;
  bool minor = false;  // too small to change the answer: JSON counts it, and nothing warns of it

  /// The count, if there is one, and the message.
  std::string text() const;
  Doubt for_stream(Catalog& catalog) const;
};

/// What a live trace cost in the tracer's own process.
struct TraceCost {
  Nanos cpu;       // while the window was open
  Nanos duration;  // of the whole window, whatever its periods
  std::optional<std::uint64_t> peak_bytes;
  std::uint64_t events = 0;
  std::uint64_t stacks = 0;

  std::string text() const;
};

struct TraceSummary {
  Span window;
  std::uint32_t cpus = 0;
  std::uint64_t events = 0;  // traced events inside the window
  std::uint64_t lost_events = 0;
  bool lost_uncounted = false;  // events were lost, and the trace does not say how many
  std::vector<Warning> warnings;
  std::int64_t wall_time = 0;  // see TraceInfo
  std::optional<TraceCost> cost;

  bool warns_of(std::string_view name) const;
  /// But for the minor ones.
  std::vector<std::string> warning_texts() const;
};

}  // namespace tsuite
