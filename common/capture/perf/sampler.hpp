// The perf_event half of the capture.
#pragma once

#include <deque>
#include <vector>

#include "common/capture/perf/probe_group.hpp"

namespace tsuite {

/// Made on the main thread, and then used only by the drainer.
class Sampler {
 public:
  Sampler(const CapturePlan& plan, Kernel& kernel, LocalTid own_pid);

  /// Adds a thread to the target.
  void attach(LocalTid thread);
  bool attaching() const;
  std::vector<int> descriptors() const;

  /// Empties the rings into `records`, and returns the bytes kept. With `shed`, stacks are counted as
  /// dropped.
  std::size_t drain(std::vector<PerfRecord>& records, bool shed);
  /// Opens and closes events, for a few milliseconds at most.
  void maintain(std::vector<PerfRecord>& records);
  /// The kernel tells of a loss only with its next record. After the last drain, this tells of the rest.
  void report_overflows(std::vector<PerfRecord>& records) const;

 private:
  void follow_lives(std::span<const PerfRecord> records);

  RingSet rings_;
  std::deque<ProbeGroup> groups_;
  std::vector<LocalTid> exited_;
  std::map<Cpu, bool> was_full_;  // when it last held anything
  Nanos next_hotplug_check_;
};

}  // namespace tsuite
