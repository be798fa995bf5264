// Reads the owners of the locks that threads sleep long on, as LockOwner events.
#pragma once

#include "common/capture/stream/capture_state.hpp"
#include "common/linux/pid_namespace.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {

class OwnerWatch {
 public:
  explicit OwnerWatch(CaptureState& state);

  /// A thread has been asleep in this call since then, at the latest.
  void on_sleep(Tid tid, CallId call, Nanos since) {
    if (enabled_ && call != CallId::none) watch(state_.known.local_id(tid), call, since);
  }
  void watch(LocalTid tid, CallId call, Nanos since);
  void on_run(Tid tid) {
    if (!watched_.empty()) watched_.erase(state_.known.local_id(tid));
  }
  /// Reads those whose turn it is. `now` is the stream's time.
  void read_due(Nanos now);
  /// Reads all of them, as the trace begins or ends.
  void read_all();

 private:
  struct Watched {
    Nanos due;
    Nanos interval;
    bool has_owner = false;
    int misses = 0;  // in a row
  };
  struct Round;

  Runtime* runtime_of(LocalTid tid) const;
  std::optional<ThreadIds> owner_of(ThreadIds waiter, const SyscallState& call, Round& round) const;
  void read_round(Nanos now, bool all, Nanos allowance);
  void read_chain(LocalTid tid, Round& round);
  void reschedule(LocalTid tid, Nanos now, bool has_owner);

  CaptureState& state_;
  bool enabled_;
  NameId futex_ = NameId::none;
  NameId flock_ = NameId::none;
  NameId fcntl_ = NameId::none;
  Nanos next_round_;
  HashMap<LocalTid, Watched> watched_;
};

}  // namespace tsuite
