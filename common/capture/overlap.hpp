// Lets a busy capture make its next batch while the last one is analysed.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "common/event/event.hpp"

namespace tsuite {

/// That takes another thread, which is worth its wakeups only after a large batch. Unlike ReadAhead it makes
/// one batch for each request, so the caller can reach the capture in between.
class Overlap {
 public:
  static constexpr std::size_t large_batch = 16'384;

  /// `make` fills an empty batch.
  explicit Overlap(std::function<void(std::vector<Event>&)> make) : make_(std::move(make)) {}

  /// The next batch, which is valid until the next call. Throws what `make` did.
  std::span<const Event> next();
  /// Call it before touching anything that `make` does.
  void wait() const;

 private:
  void fill(std::vector<Event>& batch);
  void go_ahead();
  void serve(const std::stop_token& stop);

  std::function<void(std::vector<Event>&)> make_;
  std::vector<Event> given_;
  std::vector<Event> ahead_;
  std::future<void> making_;

  std::mutex mutex_;  // for the task
  std::condition_variable_any asked_;
  std::packaged_task<void()> task_;
  std::jthread helper_;
};

}  // namespace tsuite
