// A flame graph, as one self-contained SVG.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/units.hpp"
#include "common/render/profile/call_tree.hpp"

namespace tsuite {

/// The width of the root frame in the still picture, in pixels.
inline constexpr double flame_width = 1168;

struct FlameOptions {
  std::string title;
  std::vector<std::string> notes;
  /// Weights are nanoseconds. Otherwise `weight_per_count` of them make one `count_name`.
  bool is_time = false;
  std::string count_name;
  std::int64_t weight_per_count = 1;
  Nanos duration;  // of the trace; 0 if not known
  /// Frames narrower than this many pixels are left out of the file, so that no zoom shows them.
  std::optional<double> min_width;
  /// Compare each node's weight with its `before`. A frame's width is the sum of the two, so what has gone is
  /// as visible as what is new.
  bool compare = false;
};

/// The still picture needs no script. Where scripts run, it is redrawn from a table of frames in the file,
/// which holds detail that only a zoom shows. Both have a bounded size: the narrowest frames go first.
std::string render_flame_graph(const CallTree& tree, const FlameOptions& options);

}  // namespace tsuite
