// The heap at the heart of merging sorted runs of events.
#pragma once

#include <cstdint>
#include <vector>

namespace tsuite {

/// Earliest first. Unlike std::priority_queue it can change its top in one pass, which is all that a merge
/// does.
template <typename Value>
class MergeHeap {
 public:
  struct Item {
    std::uint64_t time = 0;
    std::uint64_t order = 0;  // breaks ties
    Value value;

    /// Has no branch: which CPU comes next cannot be predicted.
    bool before(const Item& other) const { return time - (order < other.order) + 1 <= other.time; }
  };

  bool empty() const { return items_.empty(); }
  const Item& top() const { return items_.front(); }
  /// In no order.
  const std::vector<Item>& items() const { return items_; }

  /// Times must be below 2^63.
  void push(const Item& item) {
    std::size_t at = items_.size();
    items_.push_back(item);
    for (; at != 0 && item.before(items_[(at - 1) / 2]); at = (at - 1) / 2) items_[at] = items_[(at - 1) / 2];
    items_[at] = item;
  }
  void pop() {
    const Item last = items_.back();
    items_.pop_back();
    if (!items_.empty()) sink(last);
  }
  void retime_top(std::uint64_t time) { sink({time, top().order, top().value}); }

 private:
  void sink(const Item item) {
    const std::size_t size = items_.size();
    std::size_t at = 0;
    for (std::size_t child = 1; child < size; child = 2 * at + 1) {
      if (child + 1 < size) child += items_[child + 1].before(items_[child]);
      if (!items_[child].before(item)) break;
      items_[at] = items_[child];
      at = child;
    }
    items_[at] = item;
  }

  std::vector<Item> items_;
};

}  // namespace tsuite
