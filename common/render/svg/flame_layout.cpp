#include "common/render/svg/flame_layout.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

namespace tsuite {
namespace {

using Index = CallTree::Index;

constexpr std::size_t table_budget = 600'000;  // bytes, for the table of frames and their names
constexpr std::size_t bytes_per_frame = 24;
constexpr std::size_t longest_charge = 2'000;  // one absurd name must not crowd out the rest
constexpr std::size_t most_still_frames = 3'000;
constexpr std::uint32_t greatest_depth = 1'000;

std::int64_t weight_of_pixels(double pixels, std::int64_t whole) {
  const double weight = std::ceil(static_cast<double>(whole) * std::min(pixels / flame_width, 1.0));
  return std::max<std::int64_t>(1, std::min(whole, static_cast<std::int64_t>(weight)));
}

/// One for each node of the tree.
std::vector<FlameFrame> sum_up(const CallTree& tree) {
  const std::vector<CallTree::Node>& nodes = tree.nodes();
  std::vector<FlameFrame> frames(nodes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const CallTree::Node& node = nodes[index];
    const std::uint32_t depth = index == CallTree::root ? 0 : frames[node.parent].depth + 1;
    frames[index] = {node.frame, depth, node.self + node.before, node.self + node.before, node.before};
    if (tree.omitted.empty()) continue;
    frames[index].total += tree.omitted[index].weight + tree.omitted[index].before;
    frames[index].before += tree.omitted[index].before;
  }
  for (std::size_t index = nodes.size() - 1; index != CallTree::root; --index) {
    frames[nodes[index].parent].total += frames[index].total;
    frames[nodes[index].parent].before += frames[index].before;
  }
  return frames;
}

/// The nodes above the root that weigh at least `least`: the heaviest first, and callers before callees.
std::vector<Index> by_weight(const std::vector<FlameFrame>& frames, std::int64_t least) {
  std::vector<Index> nodes;
  for (Index index = 1; index < frames.size(); ++index) {
    if (frames[index].total >= least) nodes.push_back(index);
  }
  std::sort(nodes.begin(), nodes.end(), [&](Index a, Index b) {
    return std::tie(frames[b].total, frames[a].depth, a) < std::tie(frames[a].total, frames[b].depth, b);
  });
  return nodes;
}

std::size_t count_within_budget(const CallTree& tree, const std::vector<Index>& nodes) {
  std::vector<bool> named(tree.frames().size());
  std::size_t bytes = 0;
  for (std::size_t count = 0; count < nodes.size(); ++count) {
    const Index frame = tree.nodes()[nodes[count]].frame;
    bytes +=
        bytes_per_frame + (named[frame] ? 0 : std::min(tree.frames()[frame].name.size(), longest_charge));
    named[frame] = true;
    if (bytes > table_budget) return count;
  }
  return nodes.size();
}

std::vector<FlameFrame> depth_first(const CallTree& tree, const std::vector<FlameFrame>& frames,
                                    std::vector<Index> nodes) {
  const auto parent_of = [&](Index node) { return tree.nodes()[node].parent; };
  const auto key = [&](Index node) {
    const ProfileFrame& frame = tree.frames()[frames[node].frame];
    return std::tuple(parent_of(node), std::string_view(frame.name), frame.kind);
  };
  std::sort(nodes.begin(), nodes.end(), [&](Index a, Index b) { return key(a) < key(b); });

  std::vector<FlameFrame> ordered;
  for (std::vector<Index> pending = {CallTree::root}; !pending.empty();) {
    const Index node = pending.back();
    pending.pop_back();
    ordered.push_back(frames[node]);
    auto child =
        std::partition_point(nodes.begin(), nodes.end(), [&](Index n) { return parent_of(n) <= node; });
    while (child != nodes.begin() && parent_of(*--child) == node) pending.push_back(*child);
  }
  return ordered;
}

/// The least weight that keeps the picture to `most_still_frames`. It never drops the widest frames.
std::int64_t least_drawn(const std::vector<FlameFrame>& frames) {
  if (frames.size() <= most_still_frames) return 0;
  std::vector<std::int64_t> totals;
  totals.reserve(frames.size());
  for (const FlameFrame& frame : frames) totals.push_back(frame.total);
  std::nth_element(totals.begin(), totals.begin() + most_still_frames, totals.end(), std::greater<>());
  return std::min(totals[most_still_frames] + 1, frames.front().total);
}

}  // namespace

StackList::Room flame_room(std::int64_t total, const FlameOptions& options) {
  return {.nodes = table_budget / bytes_per_frame,
          .depth = greatest_depth,
          .name_bytes = table_budget,
          .longest_charge = longest_charge,
          .least_weight = weight_of_pixels(options.min_width.value_or(0), total)};
}

FlameFrames select_flame_frames(const CallTree& tree, const FlameOptions& options) {
  const std::vector<FlameFrame> frames = sum_up(tree);
  std::vector<Index> nodes =
      by_weight(frames, weight_of_pixels(options.min_width.value_or(0), frames.front().total));
  const std::size_t wanted = nodes.size() + tree.omitted_nodes;
  std::erase_if(nodes, [&](Index node) { return frames[node].depth > greatest_depth; });
  nodes.resize(count_within_budget(tree, nodes));
  const std::size_t over_budget = wanted - nodes.size();
  return {depth_first(tree, frames, std::move(nodes)), over_budget};
}

std::vector<FlameBox> lay_out_flame(const std::vector<FlameFrame>& frames, double min_width) {
  const std::int64_t least = std::max(weight_of_pixels(min_width, frames.front().total), least_drawn(frames));
  struct Caller {
    std::int64_t next;  // where its next callee goes
    std::int64_t end;   // where its callees end
  };
  std::vector<Caller> callers;
  std::vector<FlameBox> boxes;
  const auto return_to = [&](std::size_t depth) {
    for (; callers.size() > depth; callers.pop_back()) {
      const Caller& caller = callers.back();
      if (caller.end - caller.next < least) continue;
      boxes.push_back(
          {nullptr, static_cast<std::uint32_t>(callers.size()), caller.next, caller.end - caller.next});
    }
  };
  for (const FlameFrame& frame : frames) {
    if (frame.total < least) continue;
    return_to(frame.depth);
    const std::int64_t left = callers.empty() ? 0 : callers.back().next;
    if (!callers.empty()) callers.back().next += frame.total;
    boxes.push_back({&frame, frame.depth, left, frame.total});
    callers.push_back({left, left + frame.total - frame.self});
  }
  return_to(0);
  return boxes;
}

}  // namespace tsuite
