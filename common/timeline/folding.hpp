// What an observer needs to move the sums of dead threads into the rows that stand for them.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "common/timeline/intervals.hpp"

namespace tsuite {

/// Dead threads that leave the timeline together, each for its heir: a Thread that stands for many. Their
/// indices and addresses will be reused, so an observer must keep neither.
class Folding {
 public:
  void add(const Thread& thread, const Thread& heir) {
    threads_.push_back(&thread);
    if (thread.index >= by_index_.size()) by_index_.resize(thread.index + 1);
    by_index_[thread.index] = &heir;
  }

  std::span<const Thread* const> threads() const { return threads_; }
  /// Null for a thread that stays.
  const Thread* heir_at(std::size_t index) const {
    return index < by_index_.size() ? by_index_[index] : nullptr;
  }
  const Thread& heir_of(const Thread& leaver) const { return *by_index_[leaver.index]; }
  bool takes(const Thread* thread) const { return thread != nullptr && heir_at(thread->index) != nullptr; }
  void redirect(const Thread*& thread) const {
    if (takes(thread)) thread = &heir_of(*thread);
  }
  void redirect(Waker& waker) const {
    redirect(waker.thread);
    redirect(waker.under);
  }

  /// Calls `add(heirs_value, leavers_value)` for each, and leaves the leaver's empty.
  template <typename Value, typename Add>
  void merge(PerThread<Value>& values, Add add) const {
    for (const Thread* thread : threads_) {
      if (values.find(*thread) == nullptr) continue;
      Value part = std::exchange(values[*thread], Value());
      add(values[heir_of(*thread)], part);
    }
  }
  template <typename Value>
  void forget(PerThread<Value>& values) const {
    for (const Thread* thread : threads_) {
      if (values.find(*thread) != nullptr) values[*thread] = Value();
    }
  }

 private:
  std::vector<const Thread*> threads_;
  std::vector<const Thread*> by_index_;
};

/// Moves each entry of a map whose key `change` alters, and calls `add(value_there, moved_value)`.
template <typename Map, typename Change, typename Add>
void rekey(Map& map, Change change, Add add) {
  std::vector<std::pair<typename Map::key_type, typename Map::mapped_type>> moved;
  for (auto entry = map.begin(); entry != map.end();) {
    typename Map::key_type key = entry->first;
    change(key);
    if (key == entry->first) {
      ++entry;
      continue;
    }
    moved.emplace_back(key, entry->second);
    entry = map.erase(entry);
  }
  for (const auto& [key, value] : moved) add(map[key], value);
}

/// The same, for values that add up.
template <typename Map, typename Change>
void rekey(Map& map, Change change) {
  rekey(map, change, [](auto& sum, const auto& part) { sum += part; });
}

}  // namespace tsuite
