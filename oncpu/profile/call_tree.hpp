// The stacks of a profile, merged into a tree.
#pragma once

#include <vector>

#include "oncpu/profile/functions.hpp"
#include "oncpu/profile/samples.hpp"

namespace tsuite::oncpu {

enum class Direction : std::uint8_t {
  callees,  // from each thread name down to the sampled functions
  callers,  // from each sampled function up to its callers
};

struct CallNode {
  Function function;
  bool is_label = false;  // a thread's name, or the mark of a stack that is cut short
  std::size_t depth = 0;
  bool first = true;  // among its siblings
  bool last = true;
  Amount total;  // the samples whose stacks pass through it
  Amount self;   // those taken in it, along this path
};

/// Each node comes before the nodes under it, and siblings come largest first. Branches below `least_share`
/// are left out.
std::vector<CallNode> call_tree(const Samples& samples, Direction direction, double least_share);

}  // namespace tsuite::oncpu
