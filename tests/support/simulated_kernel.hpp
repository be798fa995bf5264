// A kernel for the real capture to run on, with any number of CPUs and no need for root.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "common/linux/kernel.hpp"
#include "tests/support/traces/traced.hpp"

namespace tsuite::test {

/// Evaluates a tracepoint filter, in which every field stands for the thread.
bool passes_filter(std::string_view filter, int tid);

/// It plays a Trace into the pages of an instance, and into the rings of the tracepoint events that are open
/// on a CPU or a thread, by their filters and periods. Rings fill up and lose data as real ones do.
/// Its clock moves only while the drainer and the thread that decodes are both waiting, so a busy machine
/// changes no result. It has no counters, PID namespace or user stacks, and tells perf of no births, deaths
/// or mappings.
class SimulatedKernel final : public Kernel {
 public:
  /// The clock's first reading, at which a trace's window opens.
  static constexpr std::int64_t start_us = 1'000'000;

  /// An attempt to open or start a perf event.
  struct Attempt {
    std::uint32_t type = 0;
    LocalTid tid = LocalTid::none;
    Cpu cpu = no_cpu;
    bool copies_stack = false;
    std::string filter;  // only at the start
  };
  /// Gives the errno with which it fails, or 0. Either of the capture's threads may call it.
  using Fault = std::function<int(const Attempt&)>;

  explicit SimulatedKernel(int cpus);

  /// A thread for /proc to show. `state` is its letter there.
  void add_thread(int pid, const Task& task, char state, int cpu);
  /// Has these events happen, each at its time. Set the delays first.
  void play(const Trace& trace);
  /// The instances and perf events that are open.
  std::size_t open_objects() const;

  std::map<std::string, std::string> files;
  std::set<std::string> missing_tracepoints;
  std::optional<Error> tracefs_refusal;
  /// If set, it makes the instance, which then has nothing to do with play().
  std::function<std::unique_ptr<TraceInstance>()> make_instance;
  Fault open_fault = [](const Attempt&) { return 0; };
  Fault start_fault = [](const Attempt&) { return 0; };
  /// By CPU: how long after its timestamp an event can be read from the instance, and from the perf ring.
  std::map<int, Nanos> page_delay, sample_delay;

  Host host() const override;
  Nanos now() const override;
  void wait(std::span<pollfd> watched, Nanos timeout) override;
  std::optional<std::string> read_file(const std::string& path) const override;
  std::vector<std::string> list_directory(const std::string& path) const override;
  bool path_exists(const std::string& path) const override;
  bool thread_exists(LocalTid tid) const override { return path_exists("/proc/" + std::to_string(raw(tid))); }
  std::optional<Error> tracefs_obstacle() const override { return tracefs_refusal; }
  std::optional<std::string> tracepoint_file(TracepointName tracepoint, const char* file) const override;
  std::unique_ptr<TraceInstance> create_instance(std::uint64_t bytes_per_cpu) override;
  std::unique_ptr<PerfEvent> open_perf_event(const perf_event_attr& attributes, LocalTid tid,
                                             Cpu cpu) override;
  void reserve_descriptors(std::size_t /*count*/) override {}

 private:
  class Instance;
  class OpenEvent;
  struct Delivery {
    Traced event;
    bool to_perf = false;
  };
  struct Waiter {
    std::vector<pollfd> watched;
    Nanos deadline;
  };

  void advance_to(Nanos time);

  std::map<int, int> process_of_;

  mutable std::mutex mutex_;  // for the members below
  std::condition_variable changed_;
  Nanos now_ = 1_us * start_us;
  std::list<Waiter> waiters_;
  std::multimap<Nanos, Delivery> future_;
  Instance* instance_ = nullptr;
  std::multimap<Cpu, OpenEvent*> events_;
  std::uint64_t last_id_ = 0;
};

}  // namespace tsuite::test
