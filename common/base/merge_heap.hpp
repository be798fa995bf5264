// Picks the earliest of many sorted runs of events.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tsuite {

/// A priority queue whose top changes often, kept as a tournament tree. The path of an update is known
/// beforehand, so nothing waits on a comparison, and which CPU comes next cannot be predicted.
template <typename Value>
class MergeHeap {
 public:
  struct Item {
    std::uint64_t time = 0;   // below 2^63
    std::uint64_t order = 0;  // breaks ties; below 2^40
    Value value;

    bool before(const Item& other) const {
      return time != other.time ? time < other.time : order < other.order;
    }
  };

  bool empty() const { return tree_[1].time == never; }
  Item top() const { return item_of(tree_[1]); }
  /// In no order.
  std::vector<Item> items() const {
    std::vector<Item> all;
    for (std::size_t leaf = values_.size(); leaf < tree_.size(); ++leaf) {
      if (tree_[leaf].time != never) all.push_back(item_of(tree_[leaf]));
    }
    return all;
  }

  /// The top stays the top at any time before this.
  std::uint64_t next_time() const {
    std::uint64_t time = never;
    for (std::size_t node = values_.size() + tree_[1].slot(); node > 1; node /= 2)
      time = std::min(time, tree_[node ^ 1U].time);
    return time;
  }

  /// It holds up to 2^24 items.
  void push(const Item& item) {
    if (free_slots_.empty()) grow();
    const std::size_t slot = free_slots_.back();
    free_slots_.pop_back();
    values_[slot] = item.value;
    update({item.time, item.order << slot_bits | slot});
  }
  void pop() {
    free_slots_.push_back(tree_[1].slot());
    retime_top(never);
  }
  void retime_top(std::uint64_t time) { update({time, tree_[1].rank}); }

 private:
  static constexpr unsigned slot_bits = 24;
  static constexpr std::uint64_t never = 1ULL << 63U;

  struct Key {
    std::uint64_t time = never;
    std::uint64_t rank = 0;  // the order, and below it the slot

    std::size_t slot() const { return rank & ((1U << slot_bits) - 1); }
  };

  /// With masks, since a compiler would branch.
  static Key earlier(Key a, Key b) {
    const std::uint64_t take_b = 0 - static_cast<std::uint64_t>(b.time < a.time + (b.rank < a.rank));
    return {a.time ^ ((a.time ^ b.time) & take_b), a.rank ^ ((a.rank ^ b.rank) & take_b)};
  }
  Item item_of(Key key) const { return {key.time, key.rank >> slot_bits, values_[key.slot()]}; }

  void update(Key key) {
    Key* const tree = tree_.data();
    for (std::size_t node = values_.size() + key.slot(); node > 1; node /= 2) {
      tree[node] = key;
      key = earlier(key, tree[node ^ 1U]);
    }
    tree[1] = key;
  }

  void grow() {
    const std::size_t slots = values_.size();
    std::vector<Key> tree(4 * slots);
    std::copy_n(&tree_[slots], slots, &tree[2 * slots]);
    for (std::size_t node = 2 * slots - 1; node > 0; --node)
      tree[node] = earlier(tree[2 * node], tree[2 * node + 1]);
    tree_ = std::move(tree);
    values_.resize(2 * slots);
    for (std::size_t slot = slots; slot < 2 * slots; ++slot) free_slots_.push_back(slot);
  }

  std::vector<Key> tree_ =
      std::vector<Key>(2);  // Node n holds the earlier of 2n and 2n + 1; the slots come last.
  std::vector<Value> values_ = std::vector<Value>(1);
  std::vector<std::size_t> free_slots_ = {0};
};

}  // namespace tsuite
