#include "common/capture/overlap.hpp"

#include <system_error>
#include <utility>

namespace tsuite {

std::span<const Event> Overlap::next() {
  if (making_.valid()) {
    making_.get();
    std::swap(given_, ahead_);
  } else {
    fill(given_);
  }
  if (given_.size() >= large_batch) go_ahead();
  return given_;
}

void Overlap::wait() const {
  if (making_.valid()) making_.wait();
}

void Overlap::fill(std::vector<Event>& batch) {
  batch.clear();
  make_(batch);
}

void Overlap::go_ahead() {
  try {
    if (!helper_.joinable()) helper_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  } catch (const std::system_error&) {
    return;  // A storm of forks may have used up the cgroup's ids.
  }
  std::packaged_task<void()> task([this] { fill(ahead_); });
  making_ = task.get_future();
  {
    const std::lock_guard lock(mutex_);
    task_ = std::move(task);
  }
  asked_.notify_one();
}

void Overlap::serve(const std::stop_token& stop) {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (!asked_.wait(lock, stop, [&] { return task_.valid(); })) return;
    std::packaged_task<void()> task = std::exchange(task_, {});
    lock.unlock();
    task();
  }
}

}  // namespace tsuite
