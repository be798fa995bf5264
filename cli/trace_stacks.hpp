// The stacks of a trace, for `tsuite flame`.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/event/summary.hpp"
#include "common/formats/file_source.hpp"

namespace tsuite::cli {

struct TraceStacks {
  std::string folded;
  std::string title;
  std::string unit;  // "us" for time
  std::vector<Warning> warnings;
};

/// What `cpu report` would draw, or for a trace without samples, `offcpu`. Throws Error if neither can.
TraceStacks stacks_of_trace(std::unique_ptr<Input> input, ReadOptions options);

}  // namespace tsuite::cli
