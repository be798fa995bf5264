// The totals of waits and of the chains behind them, in bounded memory.
#pragma once

#include <cstdint>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/intervals.hpp"
#include "why/analysis/place.hpp"

namespace tsuite::why {

class Places;

class CauseTree {
 public:
  /// A node comes after its parent. Those under the root are waits, and the rest are causes.
  using NodeId = std::uint32_t;
  static constexpr NodeId root = 0;

  struct Node {
    NodeId parent = root;
    PlaceId place{};
    const Thread* thread = nullptr;
    NameId comm = NameId::none;  // with no thread: the node stands for several threads of this name
    std::uint32_t children = 0;
    std::uint64_t count = 0;
    Nanos time;
    Nanos first;      // when it first happened
    Nanos estimated;  // of a wait's time: the stack is that of a like wait
  };

  /// `most_causes` limits the nodes below the waits, but for one unexplained node under each.
  explicit CauseTree(std::size_t most_causes) : most_causes_(most_causes), nodes_(1) {}

  NodeId add_wait(const Thread& thread, PlaceId place, Span span, bool estimated = false);
  /// When the tree is full, the node returned is an unexplained one in place of the one asked for.
  NodeId add_cause(NodeId parent, const Thread* thread, PlaceId place, Nanos time, Nanos when);

  /// Joins the nodes that now have the same heir and place, and returns the new id of each old one.
  std::vector<NodeId> fold(const Folding& folding, Places& places);

  /// Of all of a thread's waits at a place.
  Nanos time_of(const Thread& thread, PlaceId place) const;
  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  struct Key {
    NodeId parent;
    PlaceId place;
    std::uint64_t thread;  // its index plus one, or else its name

    bool operator==(const Key&) const = default;
    std::size_t hash() const { return hash_of(std::uint64_t{parent} << 32U | raw(place), thread); }
  };

  static Key key_of(const Node& node);
  NodeId find_or_add(const Node& node);
  NodeId charge(NodeId id, Nanos time);

  std::size_t most_causes_;
  std::size_t causes_ = 0;
  std::vector<Node> nodes_;
  HashMap<Key, NodeId> ids_;
};

}  // namespace tsuite::why
