// What only /proc and /sys know, as events: threads that were there before the trace, cgroups and devices.
#pragma once

#include "common/capture/stream/stream_parts.hpp"
#include "common/linux/cgroups.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {

class Census {
 public:
  Census(StreamParts& parts, CpuCgroups& cgroups);

  /// Describes every thread and its state, and recruits the target's. Tracing must be on already, so that
  /// any change since is among the events. Returns the threads.
  std::vector<ProcThread> take(const std::vector<LocalTid>& tracer_pids);
  void name_devices();
  /// Follows up a traced birth, rename or move between cgroups.
  void on_change(const Event& event);
  /// Reads the cgroups that have quotas, if it is time to or with `now_or_never`.
  void read_quotas(bool now_or_never);

 private:
  NameId cgroup_of(LocalTid pid, LocalTid tid);
  void recruit_if_matching(LocalTid tid, NameId comm, NameId cgroup);

  StreamParts& parts_;
  CpuCgroups& cgroups_;
  bool with_cgroups_;
  Nanos next_reading_;
};

}  // namespace tsuite
