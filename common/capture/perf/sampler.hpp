// The perf_event half of the capture.
#pragma once

#include <deque>
#include <future>
#include <optional>
#include <vector>

#include "common/base/pacer.hpp"
#include "common/capture/perf/cpu_budget.hpp"
#include "common/capture/perf/glimpses.hpp"
#include "common/capture/perf/probe_group.hpp"
#include "common/capture/perf/reopening_pace.hpp"
#include "common/capture/perf/task_events.hpp"

namespace tsuite {

/// Made on the main thread, and then used only by the drainer.
class Sampler {
 public:
  Sampler(const CapturePlan& plan, Kernel& kernel, LocalTid own_pid);

  /// Adds a thread to the target.
  void attach(LocalTid thread);
  bool attaching() const;
  /// How soon it should drain again, to catch new threads asleep, or to begin or end a glimpse.
  Nanos patience() const { return std::clamp(glimpses_.due() - rings_.now(), 0_ns, patience_); }
  /// The most that any CPU has written to the instance since the last call.
  void count_trace(std::uint64_t bytes);
  std::vector<int> descriptors() const;

  /// Empties the rings, and returns the bytes kept. With `shed`, stacks are counted as dropped.
  std::size_t drain(std::vector<PerfRecord>& records, std::vector<Fingerprint>& fingerprints, bool shed);
  /// Opens and closes events.
  void maintain(std::vector<PerfRecord>& records);
  /// The kernel tells of a loss only with its next record. After the last drain, this tells of the rest.
  void report_overflows(std::vector<PerfRecord>& records) const;

 private:
  /// A set's events are of one of the two kinds.
  struct Group {
    perf::Attribute layout;
    perf::Attribute fingerprint_layout;
    std::optional<ProbeGroup> on_cpus;
    std::optional<TaskEvents> on_tasks;
  };
  struct Ring {
    bool was_full = false;                  // when it last held anything
    std::optional<PerfRecord> clock_stack;  // for the profile's sample that is about to come
  };

  std::optional<PerfRecord> read_sample(ByteSpan bytes, const RingSet::Origin& origin, Cpu cpu,
                                        std::vector<Fingerprint>* fingerprints);
  void keep_as_fingerprint(const perf::Record& sample, const perf::SampleParts& parts, std::size_t group,
                           Cpu cpu, std::vector<Fingerprint>& fingerprints) const;
  void read_fingerprint(ByteSpan bytes, const RingSet::Origin& origin, Cpu cpu,
                        std::vector<Fingerprint>& fingerprints);
  void follow_lives(std::span<const PerfRecord> records);
  void meet_newcomers(std::span<PerfRecord> records);
  void glimpse(Nanos now, std::vector<PerfRecord>& records);
  void reopen(bool afresh);

  const CapturePlan& plan_;
  const Kernel& kernel_;
  RingSet rings_;
  TargetList target_;
  std::deque<Group> groups_;
  std::map<Cpu, Ring> ring_states_;
  std::optional<CpuBudget> budget_;
  std::vector<LocalTid> exited_;
  bool hears_births_ = false;
  Nanos patience_ = Nanos::max();
  Nanos next_hotplug_check_;
  Nanos reopened_;
  ReopeningPace pace_;
  Glimpses glimpses_;
  std::future<void> closing_;
  Pacer copies_{1, 2_s};  // each is charged its interval
};

}  // namespace tsuite
