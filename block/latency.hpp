// `block latency`: the requests of each device, operation and submitting thread.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "block/requests.hpp"
#include "common/base/histogram.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::block {

struct Totals {
  Histogram latency;  // of every request
  Histogram queue;    // of those whose creation and issue were both seen
  Histogram service;  // of those whose issue was seen
  std::uint64_t bytes = 0;
  std::uint64_t merges = 0;
  std::uint64_t requeues = 0;
  std::uint64_t errors = 0;

  void add(const Request& request);
  void merge(const Totals& other);
};

/// The requests of one operation on one device.
struct OperationLatency {
  std::string device;
  Operation operation = Operation::other;
  Totals totals;
};

struct DeviceLatency {
  std::string name;
  Totals totals;
  std::vector<OperationLatency> operations;
  std::uint64_t unfinished = 0;  // when the window ended
  std::optional<Nanos> oldest_unfinished;
};

struct ThreadLatency {
  ThreadName submitter;  // empty for the requests of no known thread
  Totals totals;
  std::vector<OperationLatency> operations;
};

/// Devices and threads are sorted by the total time of their requests.
struct LatencyResult {
  std::vector<DeviceLatency> devices;
  std::vector<ThreadLatency> threads;
  std::vector<Warning> warnings;
};

struct SlowRequest {
  Request request;
  std::string device;
  ThreadName submitter;
  bool finished = true;
};

/// A request counts if it completes inside the window.
class LatencyAnalysis : public Observer {
 public:
  explicit LatencyAnalysis(const Timeline& timeline) : timeline_(timeline), tracker_(timeline.catalog()) {}

  /// Passes on each request that takes longer than `limit`, as it ends.
  void report_slow(Nanos limit, std::function<void(const SlowRequest&)> listener);

  void on_event(const Event& event, const Thread* thread) override;
  void on_window_end(Span window) override;
  LatencyResult result() const;
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

 private:
  struct Entry {
    const Thread* submitter = nullptr;
    Totals totals;
  };
  /// The thread's index plus one, or 0; the device; the operation.
  using Key = std::tuple<std::uint32_t, std::uint32_t, Operation>;

  bool shows(const Thread* submitter) const;
  void check_slow(const Request& request, bool finished) const;

  const Timeline& timeline_;
  RequestTracker tracker_;
  std::map<Key, Entry> entries_;
  std::vector<Request> unfinished_;
  bool ended_ = false;
  Nanos slow_limit_ = Nanos::max();
  std::function<void(const SlowRequest&)> slow_listener_;
};

}  // namespace tsuite::block
