// One run of `stat`, from the first count to the last.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "oncpu/stat/counts.hpp"
#include "oncpu/stat/target.hpp"

namespace tsuite::oncpu {

struct StatRequest {
  std::vector<Counter> counters;  // empty for the usual ones
  /// If it names nobody, the command is counted. Otherwise a command only sets the duration.
  StatTarget target;
  std::vector<std::string> command;
  bool divert_command_output = false;
  std::optional<Nanos> duration;
  /// Called once counting has begun, unless a command is to run.
  void (*on_start)(const std::string& target) = nullptr;
};

struct Measurement {
  Statistics statistics;
  Span window;
  int status = 0;  // the command's, if it ended by itself
};

/// Counts until the duration is over, the command or the target has exited, or a signal says to stop.
Measurement measure(StatRequest request);

}  // namespace tsuite::oncpu
