// Reads a file's bytes into lines that tests can compare.
#pragma once

#include <string>
#include <string_view>

#include "session/open_trace.hpp"

namespace tsuite::test {

struct Reading {
  std::string events;  // the traced ones and losses: "microseconds cpuN tid what"
  std::string facts;   // each ThreadInfo
  std::string doubts;  // "name count", each on a line
  std::string messages;
  TraceInfo info;
};

/// Fails the test if time ever goes backwards.
Reading read_trace(std::string_view bytes, const ReadOptions& options = {});
Reading read_trace_file(const std::string& path);
/// The cause of the Error that reading throws, or "accepted".
std::string refusal(std::string_view bytes);

}  // namespace tsuite::test
