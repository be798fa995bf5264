// The thread that keeps the kernel's rings empty. It only copies, so that slow unwinding loses no events.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "common/capture/perf/sampler.hpp"
#include "common/capture/tracefs/page_reader.hpp"

namespace tsuite {

struct Haul {
  /// Every event from before this is in this haul or an earlier one. Nanos::max() in the last.
  Nanos complete_until;
  std::vector<Pages> pages;
  std::vector<PerfRecord> records;
  std::size_t bytes = 0;
};

/// The main thread calls every public method. Either half may be null.
class Drainer {
 public:
  Drainer(PageReader* pages, Sampler* sampler, std::uint64_t trace_buffer_bytes);
  ~Drainer();
  Drainer(const Drainer&) = delete;
  Drainer& operator=(const Drainer&) = delete;

  /// The longest time between hauls.
  void set_interval(Nanos interval) { interval_ = interval.count(); }
  /// Adds threads to the target. With `wait`, returns once their events are open.
  void attach(const std::vector<LocalTid>& threads, bool wait);
  /// Asks for the last haul.
  void finish();

  /// Readable while a haul is waiting.
  int ready_fd() const { return ready_.get(); }
  /// Rethrows what stopped the thread, if anything did.
  std::optional<Haul> take();

 private:
  void run();
  /// Returns how long to wait before the next.
  Nanos haul(bool last);
  void wait(Nanos timeout) const;

  PageReader* pages_;
  Sampler* sampler_;
  std::uint64_t trace_buffer_bytes_;
  Nanos last_haul_ = monotonic_now();
  Nanos pause_ = 2_ms;
  Fd ready_;
  Fd prod_;
  std::atomic<std::int64_t> interval_;
  std::atomic<bool> finishing_ = false;
  std::atomic<std::size_t> queued_bytes_ = 0;

  std::mutex mutex_;  // for the members below
  std::condition_variable changed_;
  std::deque<Haul> queue_;
  std::vector<LocalTid> to_attach_;
  std::atomic<bool> attaching_ = false;
  std::exception_ptr failure_;

  std::thread thread_;
};

}  // namespace tsuite
