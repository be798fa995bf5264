// The chain of threads that set the length of a command, or of a window.
#pragma once

#include <vector>

#include "why/path/path_log.hpp"

namespace tsuite::why {

struct PathStep {
  Span span;
  const Thread* thread = nullptr;  // null where the trace does not show who it was
  NameId command = NameId::none;
  PlaceId place = running_place;
  /// It has short waits or steps in it, which were dropped or merged to stay within a limit.
  bool estimated = false;
};

/// In order of time, and without gaps. Empty if the target has no time in the window.
std::vector<PathStep> critical_path(const PathLog& log);

/// Steps that are less than `1 / parts` of the path are joined until they are that long, and the one in the
/// middle stands for them. A path of up to `parts` steps stays as it is.
std::vector<PathStep> coarsened(const std::vector<PathStep>& steps, std::size_t parts);

}  // namespace tsuite::why
