#include "why/analysis/cause_tree.hpp"

#include <algorithm>
#include <utility>

#include "common/timeline/folding.hpp"
#include "why/analysis/places.hpp"

namespace tsuite::why {
namespace {

/// In a pool, every thread wakes every other. Past this many causes, new threads go by their name alone.
constexpr std::uint32_t most_distinct_children = 256;

}  // namespace

CauseTree::NodeId CauseTree::add_wait(const Thread& thread, PlaceId place, Span span, bool estimated) {
  const NodeId id = find_or_add({.place = place, .thread = &thread, .first = span.begin});
  if (estimated) nodes_[id].estimated += span.length();
  return charge(id, span.length());
}

CauseTree::NodeId CauseTree::add_cause(NodeId parent, const Thread* thread, PlaceId place, Nanos time,
                                       Nanos when) {
  Node node{.parent = parent, .place = place, .thread = thread, .first = when};
  if (const auto known = ids_.find(key_of(node)); known != ids_.end()) return charge(known->second, time);

  // As room runs out, direct wakers are the last to lose their ids.
  const std::size_t room = nodes_[parent].parent == root ? most_causes_ * 3 / 4 : most_causes_ / 2;
  const bool crowded = nodes_[parent].children >= most_distinct_children || causes_ >= room;
  if (thread != nullptr && crowded) {
    node.thread = nullptr;
    node.comm = thread->comm;
    if (const auto known = ids_.find(key_of(node)); known != ids_.end()) return charge(known->second, time);
  }
  if (causes_ >= most_causes_)
    node = {.parent = parent, .place = unexplained_place(Unexplained::cut), .first = when};
  return charge(find_or_add(node), time);
}

Nanos CauseTree::time_of(const Thread& thread, PlaceId place) const {
  const auto known = ids_.find(key_of({.place = place, .thread = &thread}));
  return known != ids_.end() ? nodes_[known->second].time : 0_ns;
}

CauseTree::Key CauseTree::key_of(const Node& node) {
  const std::uint64_t thread =
      node.thread != nullptr ? node.thread->index + 1 : std::uint64_t{raw(node.comm)} << 32U;
  return {node.parent, node.place, thread};
}

CauseTree::NodeId CauseTree::find_or_add(const Node& node) {
  const auto [entry, added] = ids_.try_emplace(key_of(node), static_cast<NodeId>(nodes_.size()));
  if (added) {
    ++nodes_[node.parent].children;
    if (node.parent != root) ++causes_;
    nodes_.push_back(node);
  }
  return entry->second;
}

CauseTree::NodeId CauseTree::charge(NodeId id, Nanos time) {
  ++nodes_[id].count;
  nodes_[id].time += time;
  return id;
}

std::vector<CauseTree::NodeId> CauseTree::fold(const Folding& folding, Places& places) {
  const std::vector<Node> before = std::exchange(nodes_, std::vector<Node>(1));
  ids_.clear();
  causes_ = 0;
  std::vector<NodeId> new_ids(before.size(), root);
  for (std::size_t id = root + 1; id < before.size(); ++id) {
    const Node& part = before[id];
    Node empty{.parent = new_ids[part.parent],
               .place = part.place,
               .thread = part.thread,
               .comm = part.comm,
               .first = part.first};
    folding.redirect(empty.thread);
    if (empty.thread != nullptr) empty.place = places.inherited(*empty.thread, empty.place);
    new_ids[id] = find_or_add(empty);
    Node& sum = nodes_[new_ids[id]];
    sum.count += part.count;
    sum.time += part.time;
    sum.estimated += part.estimated;
    sum.first = std::min(sum.first, part.first);
  }
  return new_ids;
}

}  // namespace tsuite::why
