// Which frames of a call tree a flame graph holds, and where its still picture puts them.
#pragma once

#include <cstdint>
#include <vector>

#include "common/render/profile/call_tree.hpp"
#include "common/render/profile/stack_list.hpp"
#include "common/render/svg/flame_graph.hpp"

namespace tsuite {

struct FlameFrame {
  CallTree::Index frame = 0;
  std::uint32_t depth = 0;
  std::int64_t total = 0;   // with all that it calls; in a comparison, the sum of both profiles
  std::int64_t self = 0;    // likewise, without
  std::int64_t before = 0;  // the part of `total` that is the earlier profile's
};

/// A rectangle of the still picture. Its edges are in units of weight.
struct FlameBox {
  const FlameFrame* frame = nullptr;  // null for callees that are too narrow to draw, merged
  std::uint32_t depth = 0;
  std::int64_t left = 0;
  std::int64_t width = 0;
};

struct FlameFrames {
  /// The root first. Each is followed by its callees, in order of name.
  std::vector<FlameFrame> kept;
  std::size_t over_budget = 0;  // how many were left out to keep the file small
};

/// All that a picture of this total weight could hold.
StackList::Room flame_room(std::int64_t total, const FlameOptions& options);
FlameFrames select_flame_frames(const CallTree& tree, const FlameOptions& options);
/// The boxes point into `frames`. None is narrower than `min_width` pixels.
std::vector<FlameBox> lay_out_flame(const std::vector<FlameFrame>& frames, double min_width);

}  // namespace tsuite
