// Stacks kept about as compactly as their text, of which only the heaviest frames become a tree. A whole
// CallTree takes several times the text's size, and a picture shows a small part of it.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/render/profile/call_tree.hpp"

namespace tsuite {

class StackList {
 public:
  /// With `reverse`, stacks are merged from their leaves.
  explicit StackList(bool reverse = false) : reverse_(reverse) {}

  /// Frames are root first, with the marks of folded text. `before` is the weight in the earlier profile of
  /// a comparison. Throws Error if the weights are too large to add up.
  void add(std::span<const std::string_view> frames, std::int64_t weight, std::int64_t before = 0);

  /// It has frames that only `tsuite offcpu` writes, so it counts microseconds and its roots are threads.
  bool from_offcpu() const { return from_offcpu_; }
  /// Makes the roots of the stacks so far, and of their wakers, threads.
  void mark_threads();
  /// Scales the `before` weights to the same total as the others.
  void normalize_before();
  /// Of both profiles.
  std::int64_t total() const;

  struct Room {
    std::size_t nodes = SIZE_MAX;
    std::size_t depth = SIZE_MAX;
    std::size_t name_bytes = SIZE_MAX;
    std::size_t longest_charge = SIZE_MAX;  // for one name
    std::int64_t least_weight = 1;
  };
  /// Fills an empty tree with the heaviest nodes that fit.
  void fill(CallTree& tree, const Room& room);

 private:
  /// A stack's place in `chunks_`.
  using Place = std::uint32_t;
  class Selection;

  /// Its record would be larger than its line of text, so repeats are summed first.
  struct Tiny {
    std::string frames;
    std::int64_t weight = 0;
    std::int64_t before = 0;
  };

  void store(std::string_view frames, std::int64_t weight, std::int64_t before);
  void store_tiny();
  char* at(Place place);
  std::int64_t scaled(std::int64_t before) const;

  bool reverse_;
  /// Each stack is the size of its frames, the frames, and two weights. Each frame is its size and kind in
  /// one number, and its name. So stacks that share their first frames share their first bytes.
  std::vector<std::vector<char>> chunks_;
  std::deque<Place> places_;
  std::vector<Tiny> tiny_;
  HashMap<std::string, std::size_t> tiny_indices_;
  std::int64_t after_ = 0;
  std::int64_t before_ = 0;
  bool normalized_ = false;
  bool from_offcpu_ = false;

  struct Name {
    std::string_view text;
    ProfileFrame::Kind kind = ProfileFrame::Kind::user;
  };
  static Name classify(std::string_view text, bool in_waker);
  static Name take_name(std::string_view& frames);
  // Kept for their memory.
  std::vector<Name> names_;
  std::string frames_;
  std::string record_;
};

}  // namespace tsuite
