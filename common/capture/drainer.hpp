// The thread that keeps the kernel's rings empty. It only copies, so that slow unwinding loses no events.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "common/base/units.hpp"
#include "common/capture/cutoff.hpp"
#include "common/capture/perf/sampler.hpp"
#include "common/kernel_abi/ring_page.hpp"

namespace tsuite {

/// Whole pages of one CPU, in order.
struct Pages {
  Cpu cpu = 0;
  std::vector<std::byte> bytes;
  /// For each page that follows a hole, how many events were lost in it.
  std::vector<std::uint64_t> losses;
};

/// A page of this machine's kernel.
inline RingPage native_page(ByteSpan bytes) { return {bytes, ByteOrder::native(), sizeof(long)}; }

/// What one round over the rings found.
struct RingBatch {
  /// Every event from before this is in this batch or an earlier one. Nanos::max() in the last.
  Nanos complete_until;
  std::vector<Pages> pages;  // for each CPU
  std::vector<PerfRecord> records;
  std::vector<Fingerprint> fingerprints;  // each CPU's are in order
  std::size_t bytes = 0;
};

/// One thread at a time calls the public methods. The instance or the sampler may be null.
class Drainer {
 public:
  Drainer(Kernel& kernel, TraceInstance* instance, Sampler* sampler, std::uint64_t trace_buffer_bytes,
          Cutoff& cutoff);
  ~Drainer();
  Drainer(const Drainer&) = delete;
  Drainer& operator=(const Drainer&) = delete;

  /// The longest time between batches.
  void set_interval(Nanos interval) { interval_ = interval.count(); }
  /// Adds threads to the target. With `wait`, returns once their events are open.
  void attach(const std::vector<LocalTid>& threads, bool wait);
  /// Asks for the last batch. The instance and the sampler are closed after it.
  void finish();

  /// Readable while a batch is waiting.
  int ready_fd() const { return ready_.get(); }
  /// Rethrows what stopped the thread, if anything did.
  std::optional<RingBatch> take();
  /// For a later batch, as fresh memory costs more than the copy into it.
  void give_back(std::vector<Pages> used);

 private:
  void run();
  /// Returns how long to wait before the next.
  Nanos drain(bool last);
  std::vector<Pages> spare_pages();
  /// Reads every event from before `until`, and maybe more. Returns the most bytes that any CPU had.
  std::size_t read_pages(Nanos until, std::vector<Pages>& all);
  void wait(Nanos timeout) const;

  Kernel& kernel_;
  TraceInstance* instance_;
  std::size_t page_size_;
  std::vector<Cpu> cpus_;
  std::vector<std::uint64_t> lost_ = std::vector<std::uint64_t>(cpus_.size());  // so far, on each of them
  Sampler* sampler_;
  std::uint64_t trace_buffer_bytes_;
  Cutoff& cutoff_;
  Nanos last_drain_ = kernel_.now();
  Nanos pause_ = 2_ms;
  std::size_t usual_fingerprints_ = 0;
  Fd ready_;
  Fd prod_;
  std::atomic<std::int64_t> interval_;
  std::atomic<bool> finishing_ = false;
  std::atomic<std::size_t> queued_bytes_ = 0;

  std::mutex mutex_;  // for the members below
  std::condition_variable changed_;
  std::deque<RingBatch> queue_;
  std::vector<std::vector<Pages>> spare_;
  std::vector<LocalTid> to_attach_;
  std::atomic<bool> attaching_ = false;
  std::exception_ptr failure_;

  std::thread thread_;
};

}  // namespace tsuite
