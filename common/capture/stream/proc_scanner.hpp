// What only /proc and /sys know, as events: threads that were there before the trace, the stacks of
// sleepers, cgroups and devices.
#pragma once

#include "common/base/pacer.hpp"
#include "common/capture/stream/capture_state.hpp"
#include "common/capture/stream/owner_watch.hpp"
#include "common/linux/cgroups.hpp"
#include "common/linux/pid_namespace.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {

class ProcScanner {
 public:
  ProcScanner(CaptureState& state, CpuCgroups& cgroups);

  /// Describes every thread and its state, and puts the target's in `to_attach`. Tracing must be on already,
  /// so that any change since is among the events. Returns the threads.
  std::vector<ProcThread> scan_threads(const std::vector<LocalTid>& tracer_pids);
  void name_devices();
  /// Follows up a traced birth, rename or move between cgroups.
  void on_change(const Event& event);
  /// Reads the cgroups that have quotas, if it is time to or with `now_or_never`.
  void read_quotas(bool now_or_never);

  // Stacks for sleepers that no sample covers: those asleep from before the trace, and the long waits of
  // rationed threads.

  /// Call once the target's events are open.
  void read_sleepers(const std::vector<ProcThread>& threads);
  /// Notes who has gone to sleep without a stack, and reads those who have stayed so. `now` is the stream's
  /// time.
  void follow_sleepers(std::span<const Event> events, Nanos now);
  /// Reads the sleepers that there has been no time for, and the owners of the locks that are still waited
  /// for. Call it while tracing is still on.
  void read_last();

 private:
  void read_sleeper(LocalTid pid, LocalTid tid);
  void read_long_sleepers(Nanos now);
  void read_unread(Nanos allowance);
  NameId cgroup_of(LocalTid pid, LocalTid tid);
  void target_if_matching(LocalTid tid, NameId comm, NameId cgroup);
  void on_rename(const Event& event, const Rename& names);

  CaptureState& state_;
  CpuCgroups& cgroups_;
  bool with_cgroups_;
  bool with_sleepers_;
  Nanos next_reading_;
  Nanos began_ = state_.kernel.now();
  Pacer frugal_pacer_{500, 5_s};  // of reading sleepers
  HashMap<Tid, Nanos> asleep_since_;
  std::vector<ThreadIds> unread_;  // the target's are last, and are read first
  OwnerWatch owners_;
};

}  // namespace tsuite
