#include "common/render/profile/call_tree.hpp"

namespace tsuite {

CallTree::CallTree() : nodes_(1) { frames_.push_back({"all", ProfileFrame::Kind::thread}); }

CallTree::Index CallTree::child(Index parent, std::string_view name, ProfileFrame::Kind kind) {
  const Index frame = intern(name, kind);
  const auto [place, added] =
      children_.try_emplace(std::uint64_t{parent} << 32U | frame, static_cast<Index>(nodes_.size()));
  if (added) nodes_.push_back({.parent = parent, .frame = frame});
  return place->second;
}

std::vector<CallTree::Index> CallTree::frames_from_leaf(Index leaf) const {
  std::vector<Index> path;
  for (Index index = leaf; index != root; index = nodes_[index].parent) path.push_back(nodes_[index].frame);
  return path;
}

CallTree::Index CallTree::intern(std::string_view name, ProfileFrame::Kind kind) {
  const auto found = frame_indices_.find({name, kind});
  if (found != frame_indices_.end()) return found->second;
  const auto index = static_cast<Index>(frames_.size());
  frames_.push_back({std::string(name), kind});
  frame_indices_.insert({{frames_.back().name, kind}, index});
  return index;
}

}  // namespace tsuite
