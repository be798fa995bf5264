// Lets a busy capture make its next batch while the last one is analysed.
#pragma once

#include <functional>
#include <future>
#include <span>
#include <utility>
#include <vector>

#include "common/event/event.hpp"

namespace tsuite {

/// That takes a thread, which is worth its start and its wakeups only after a large batch.
class Overlap {
 public:
  static constexpr std::size_t large_batch = 16'384;

  /// `make` fills an empty batch.
  explicit Overlap(std::function<void(std::vector<Event>&)> make) : make_(std::move(make)) {}

  /// The next batch, which is valid until the next call. Throws what `make` did.
  std::span<const Event> next() {
    if (making_.valid()) {
      making_.get();
      std::swap(given_, ahead_);
    } else {
      fill(given_);
    }
    if (given_.size() >= large_batch) making_ = std::async(std::launch::async, [this] { fill(ahead_); });
    return given_;
  }
  /// Call it before touching anything that `make` does.
  void wait() const {
    if (making_.valid()) making_.wait();
  }

 private:
  void fill(std::vector<Event>& batch) {
    batch.clear();
    make_(batch);
  }

  std::function<void(std::vector<Event>&)> make_;
  std::vector<Event> given_;
  std::vector<Event> ahead_;
  std::future<void> making_;
};

}  // namespace tsuite
