// Stacks merged by their common roots: what folded text and flame graphs are written from.
#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/render/profile/profile.hpp"

namespace tsuite {

class CallTree {
 public:
  using Index = std::uint32_t;
  static constexpr Index root = 0;

  /// A node comes after its parent.
  struct Node {
    Index parent = root;
    Index frame = 0;
    std::int64_t self = 0;    // the weight of the stack that ends here
    std::int64_t before = 0;  // the same in the earlier profile of a comparison
  };

  /// What a node's callees weigh that the tree does not hold.
  struct Omitted {
    std::int64_t weight = 0;
    std::int64_t before = 0;
  };

  CallTree();
  CallTree(const CallTree&) = delete;
  CallTree& operator=(const CallTree&) = delete;

  /// The node for this frame above `parent`, made if it is new.
  Index child(Index parent, std::string_view name, ProfileFrame::Kind kind);
  Node& node(Index index) { return nodes_[index]; }

  const std::vector<Node>& nodes() const { return nodes_; }
  /// Frame 0 is the root's, "all".
  const std::deque<ProfileFrame>& frames() const { return frames_; }
  /// The frames from a node down to the root, which is left out.
  std::vector<Index> frames_from_leaf(Index leaf) const;

  /// Where the tree is only the heaviest part of a profile: one for each node. Otherwise empty.
  std::vector<Omitted> omitted;
  /// How many nodes it lacks for want of room.
  std::size_t omitted_nodes = 0;

 private:
  struct FrameKey {
    std::string_view name;
    ProfileFrame::Kind kind;

    bool operator==(const FrameKey&) const = default;
    std::size_t hash() const { return hash_of(hash_text(name), kind); }
  };

  Index intern(std::string_view name, ProfileFrame::Kind kind);

  std::vector<Node> nodes_;
  std::deque<ProfileFrame> frames_;  // a deque, since the keys below point into it
  HashMap<FrameKey, Index> frame_indices_;
  HashMap<std::uint64_t, Index> children_;  // by parent and frame
};

}  // namespace tsuite
