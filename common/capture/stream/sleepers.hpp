// Stacks from /proc, for sleepers that no sample covers: those asleep from before the trace, and the long
// waits of rationed threads.
#pragma once

#include "common/capture/stream/stream_parts.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {

class Sleepers {
 public:
  explicit Sleepers(StreamParts& parts);

  /// Call once the target's events are open.
  void read_all(const std::vector<ProcThread>& threads);
  /// Notes who has gone to sleep without a stack, and reads those who have stayed so. `now` is the stream's
  /// time.
  void follow(std::span<const Event> events, Nanos now);

 private:
  void read(LocalTid pid, LocalTid tid);

  StreamParts& parts_;
  HashMap<Tid, Nanos> asleep_since_;
};

}  // namespace tsuite
