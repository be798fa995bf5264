#include "monitor/io/worker.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <chrono>

#include "common/base/error.hpp"

namespace tsuite::monitor {
namespace {

constexpr Nanos complaint_interval = 60_s;

}  // namespace

Worker::Worker(const char* thread_name, std::size_t most_bytes, Log log)
    : most_bytes_(most_bytes), log_(std::move(log)), thread_([this, thread_name] {
        prctl(PR_SET_NAME, thread_name);
        run();
      }) {}

Worker::~Worker() {
  {
    const std::lock_guard lock(mutex_);
    ending_since_ = monotonic_now();
  }
  changed_.notify_all();
  thread_.join();
}

void Worker::post(Job job) {
  {
    const std::lock_guard lock(mutex_);
    bytes_ += job.bytes;
    queue_.push_back(std::move(job));
    for (; bytes_ > most_bytes_ && queue_.size() > 1; queue_.pop_front()) {
      bytes_ -= queue_.front().bytes;
      counts_.dropped += queue_.front().items;
    }
  }
  changed_.notify_all();
}

Worker::Counts Worker::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

bool Worker::rest(Nanos duration) {
  std::unique_lock lock(mutex_);
  return !changed_.wait_for(lock, std::chrono::nanoseconds(duration.count()),
                            [&] { return ending_since_.has_value(); });
}

Nanos Worker::ending_for() const {
  const std::lock_guard lock(mutex_);
  return ending_since_ ? monotonic_now() - *ending_since_ : 0_ns;
}

void Worker::complain(const std::string& text) {
  if (monotonic_now() < quiet_until_) return;
  quiet_until_ = monotonic_now() + complaint_interval;
  log_("warning: " + text);
}

void Worker::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !queue_.empty() || ending_since_; });
    if (queue_.empty()) return;
    const Job job = std::move(queue_.front());
    queue_.pop_front();
    bytes_ -= job.bytes;
    lock.unlock();
    const bool done = attempt(job);
    lock.lock();
    (done ? counts_.done : counts_.failed) += job.items;
  }
}

bool Worker::attempt(const Job& job) {
  try {
    job.run();
    return true;
  } catch (const Error& error) {
    complain(fmt::format("{}{}{}", error.what(), error.hint().empty() ? "" : "; ", error.hint()));
  } catch (const std::exception& error) {
    complain(fmt::format("internal fault: {}; please report this", error.what()));
  }
  return false;
}

}  // namespace tsuite::monitor
