// The thread that each id leads to.
#pragma once

#include <vector>

#include "common/base/hash_map.hpp"
#include "common/timeline/tracked.hpp"

namespace tsuite {

/// The kernel gives ids in sequence, so a table by their low bits answers nearly every question with one
/// load, whose place is known beforehand. A map is behind it.
class TidIndex {
 public:
  Tracked* find(Tid tid) const {
    Tracked* const thread = guess(tid);
    if (thread != nullptr && thread->tid == tid) [[likely]]
      return thread;
    const auto found = all_.find(tid);
    return found == all_.end() ? nullptr : found->second;
  }
  /// As a rule the same, without a look at the thread.
  Tracked* guess(Tid tid) const { return latest_[slot_of(tid)]; }

  void prefetch(Tid tid) const { __builtin_prefetch(&latest_[slot_of(tid)]); }

  void set(Tid tid, Tracked& thread) {
    all_[tid] = &thread;
    if (all_.size() > latest_.size() / 2) grow();
    latest_[slot_of(tid)] = &thread;
  }
  void erase(Tid tid) {
    const auto found = all_.find(tid);
    if (found == all_.end()) return;
    if (guess(tid) == found->second) latest_[slot_of(tid)] = nullptr;
    all_.erase(found);
  }

 private:
  std::size_t slot_of(Tid tid) const { return static_cast<std::uint32_t>(tid) & mask_; }
  [[gnu::noinline]] void grow() {
    latest_.assign(latest_.size() * 4, nullptr);
    mask_ = latest_.size() - 1;
    for (const auto& [tid, thread] : all_) latest_[slot_of(tid)] = thread;
  }

  std::vector<Tracked*> latest_ = std::vector<Tracked*>(4096);
  std::size_t mask_ = latest_.size() - 1;
  HashMap<Tid, Tracked*> all_;
};

}  // namespace tsuite
