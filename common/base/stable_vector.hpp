// A vector that grows without moving its items.
#pragma once

#include <cstddef>
#include <vector>

namespace tsuite {

/// As std::deque, whose blocks are too small for large items: each would be an allocation of its own.
template <typename Item>
class StableVector {
 public:
  std::size_t size() const { return size_; }
  Item& operator[](std::size_t index) { return blocks_[index / block_size][index % block_size]; }
  const Item& operator[](std::size_t index) const { return blocks_[index / block_size][index % block_size]; }

  [[gnu::noinline]] void grow_to(std::size_t size) {
    while (blocks_.size() * block_size < size) blocks_.emplace_back(block_size);
    size_ = size;
  }
  void clear() {
    blocks_.clear();
    size_ = 0;
  }

  /// Enough for a range-based loop.
  template <typename Owner>
  struct Place {
    Owner& owner;
    std::size_t index;

    auto& operator*() const { return owner[index]; }
    void operator++() { ++index; }
    bool operator!=(const Place& other) const { return index != other.index; }
  };
  Place<StableVector> begin() { return {*this, 0}; }
  Place<StableVector> end() { return {*this, size_}; }
  Place<const StableVector> begin() const { return {*this, 0}; }
  Place<const StableVector> end() const { return {*this, size_}; }

 private:
  static constexpr std::size_t block_size = 128;

  std::vector<std::vector<Item>> blocks_;
  std::size_t size_ = 0;
};

}  // namespace tsuite
