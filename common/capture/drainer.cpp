#include "common/capture/drainer.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/base/error.hpp"
#include "common/capture/urgent_thread.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {
namespace {

/// When the main thread falls this far behind, stacks are given up.
constexpr std::size_t shedding_backlog = std::size_t{128} << 20U;
/// And at this much the rings are left to overflow, where the kernel counts the loss.
constexpr std::size_t greatest_backlog = std::size_t{512} << 20U;
/// The events of a larger one would not stay in the cache from one stage to the next.
constexpr double good_batch = 2 << 20;
constexpr std::size_t most_spare_batches = 2;
/// An event gets its timestamp a little before it can be read.
constexpr Nanos commit_margin = 2_ms;

Fd make_event_fd() {
  Fd fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!fd) throw errno_error("cannot create an eventfd");
  return fd;
}

}  // namespace

Drainer::Drainer(Kernel& kernel, TraceInstance* instance, Sampler* sampler, std::uint64_t trace_buffer_bytes,
                 Cutoff& cutoff)
    : kernel_(kernel),
      instance_(instance),
      page_size_(instance == nullptr ? 0 : instance->page_size()),
      cpus_(instance == nullptr ? std::vector<Cpu>() : list_cpus("present", kernel)),
      sampler_(sampler),
      trace_buffer_bytes_(trace_buffer_bytes),
      cutoff_(cutoff),
      ready_(make_event_fd()),
      prod_(make_event_fd()),
      interval_((20_ms).count()),
      thread_([this] { run(); }) {}

Drainer::~Drainer() {
  finish();
  thread_.join();
}

void Drainer::attach(const std::vector<LocalTid>& threads, bool wait) {
  if (sampler_ == nullptr || threads.empty()) return;
  std::unique_lock lock(mutex_);
  to_attach_.insert(to_attach_.end(), threads.begin(), threads.end());
  attaching_ = true;
  eventfd_write(prod_.get(), 1);
  if (wait) changed_.wait(lock, [&] { return !attaching_ || failure_; });
  if (failure_) std::rethrow_exception(failure_);
}

void Drainer::finish() {
  finishing_ = true;
  eventfd_write(prod_.get(), 1);
}

std::optional<RingBatch> Drainer::take() {
  const std::lock_guard lock(mutex_);
  if (queue_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    eventfd_t count = 0;
    eventfd_read(ready_.get(), &count);
    return std::nullopt;
  }
  RingBatch batch = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= batch.bytes;
  return batch;
}

void Drainer::give_back(std::vector<Pages> used) {
  for (Pages& pages : used) {
    pages.losses.clear();
    // A burst's buffer is not worth keeping.
    if (pages.bytes.capacity() > 4 * (pages.bytes.size() + page_size_))
      pages.bytes = std::vector<std::byte>();
  }
  const std::lock_guard lock(mutex_);
  if (spare_.size() < most_spare_batches) spare_.push_back(std::move(used));
}

std::vector<Pages> Drainer::spare_pages() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty()) return std::vector<Pages>(cpus_.size());
  std::vector<Pages> pages = std::move(spare_.back());
  spare_.pop_back();
  return pages;
}

void Drainer::run() {
  become_urgent_thread("tsuite-drain");
  try {
    // While threads are being attached the main thread may be waiting for that, and takes nothing.
    while (!finishing_ && !cutoff_.reached())
      wait(queued_bytes_ > greatest_backlog && !attaching_ ? 10_ms : drain(false));
    drain(true);
    cutoff_.close();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    eventfd_write(ready_.get(), 1);
    changed_.notify_all();
  }
}

Nanos Drainer::drain(bool last) {
  const Nanos now = kernel_.now();
  RingBatch batch{.complete_until = last ? Nanos::max() : now - commit_margin, .pages = spare_pages()};
  if (sampler_ != nullptr) {
    batch.fingerprints.reserve(2 * usual_fingerprints_);
    batch.bytes += sampler_->drain(batch.records, batch.fingerprints, queued_bytes_ > shedding_backlog);
    usual_fingerprints_ = std::max(batch.fingerprints.size(), usual_fingerprints_ - usual_fingerprints_ / 8);
    std::unique_lock lock(mutex_);
    const std::vector<LocalTid> threads = std::exchange(to_attach_, {});
    lock.unlock();
    for (const LocalTid thread : threads) sampler_->attach(thread);
    if (last) {
      sampler_->report_overflows(batch.records);
    } else {
      sampler_->maintain(batch.records);
    }
  }
  // Read last, the pages show whether a thread ran before its stack was copied from outside.
  const std::size_t fullest = read_pages(kernel_.now(), batch.pages);
  // The last two pages may be all but empty.
  if (sampler_ != nullptr) sampler_->count_trace(fullest - std::min(fullest, 2 * page_size_));
  std::size_t page_bytes = 0;
  for (const Pages& pages : batch.pages) {
    page_bytes += pages.bytes.size();
    batch.bytes += pages.bytes.capacity();
  }
  const bool busy = sampler_ != nullptr && sampler_->attaching();
  {
    const std::lock_guard lock(mutex_);
    queued_bytes_ += batch.bytes;
    queue_.push_back(std::move(batch));
    attaching_ = attaching_ && (busy || !to_attach_.empty());
  }
  // Outside the lock, or on a shared CPU the main thread would wake only to wait for it.
  eventfd_write(ready_.get(), 1);
  changed_.notify_all();

  // Come back by the time that the fullest ring, at this rate, is an eighth full again, or all have a good
  // batch.
  const double fill = std::max(static_cast<double>(fullest) / static_cast<double>(trace_buffer_bytes_),
                               static_cast<double>(page_bytes) / (8 * good_batch));
  const double safe =
      static_cast<double>((now - std::exchange(last_drain_, now)).count()) / std::max(8 * fill, 1e-3);
  pause_ = std::clamp(std::min(Nanos(static_cast<std::int64_t>(safe)), pause_ * 4), 1_ms, Nanos(interval_));
  return busy ? 0_ns : std::min(pause_, sampler_ != nullptr ? sampler_->patience() : pause_);
}

/// The trace buffers are not polled: older kernels call them readable at the first event, and the wakeup is
/// another.
void Drainer::wait(Nanos timeout) const {
  std::vector<pollfd> watched{{prod_.get(), POLLIN, 0}};
  if (sampler_ != nullptr) {
    for (const int fd : sampler_->descriptors()) watched.push_back({fd, POLLIN, 0});
  }
  kernel_.wait(watched, timeout);
  eventfd_t count = 0;
  if (watched[0].revents != 0) eventfd_read(prod_.get(), &count);
}

std::size_t Drainer::read_pages(Nanos until, std::vector<Pages>& all) {
  std::size_t most = 0;
  std::vector<std::byte> page(page_size_);
  for (std::size_t index = 0; index < cpus_.size(); ++index) {
    Pages& pages = all[index];
    pages.cpu = cpus_[index];
    pages.bytes.clear();
    for (std::int64_t page_time = 0; Nanos(page_time) <= until && instance_->read_page(pages.cpu, page);) {
      pages.bytes.insert(pages.bytes.end(), page.begin(), page.end());
      std::memcpy(&page_time, page.data(), sizeof page_time);
      if (!native_page(page).lost()) continue;
      // A full page has no room to say how many; the CPU's statistics always know.
      const std::uint64_t lost = std::max(instance_->lost_events(pages.cpu), lost_[index]);
      pages.losses.push_back(lost - std::exchange(lost_[index], lost));
    }
    most = std::max(most, pages.bytes.size());
  }
  return most;
}

}  // namespace tsuite
