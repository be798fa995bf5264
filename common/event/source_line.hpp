// What debug information says of a frame. The symbols module looks it up, and reports are handed the means.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "common/event/ids.hpp"

namespace tsuite {

struct SourceLine {
  std::string function;    // demangled; never empty
  std::string file;        // empty if unknown
  std::uint32_t line = 0;  // 0 if unknown
};

/// See SourceLines::lines().
using LineFinder = std::function<std::span<const SourceLine>(FrameId frame, bool leaf)>;

}  // namespace tsuite
