// --follow: takes whole stacks from the processes that the target waits for, and those that they wait for.
// The capture treats them as its target, but the trace does not name them as that.
#pragma once

#include <span>
#include <vector>

#include "common/capture/stream/proc_scanner.hpp"
#include "common/capture/stream/socket_scanner.hpp"
#include "common/frames/deliveries.hpp"

namespace tsuite {

class Follower {
 public:
  Follower(CaptureState& state, ProcScanner& scanner, const SocketScanner& sockets)
      : state_(state), scanner_(scanner), sockets_(sockets), deliveries_(state.catalog) {}

  /// Adds the servers that are being asked for something now, so that the first waits have stacks too.
  /// Returns their threads.
  std::vector<ProcThread> follow_connections();
  /// Adds those too, and the processes that have ended enough waiting.
  void follow_wakers(std::span<const Event> events);

 private:
  LocalTid process_of(Tid tid) const;
  bool is_client(LocalTid pid, LocalTid of) const;
  bool has_room(std::size_t threads) const;
  void add(LocalTid pid, std::vector<ProcThread>& added);

  CaptureState& state_;
  ProcScanner& scanner_;
  const SocketScanner& sockets_;
  Deliveries deliveries_;
  HashMap<Tid, Nanos> asleep_since_;
  HashMap<LocalTid, Nanos> waited_for_;
  HashMap<LocalTid, bool> refused_;
  std::size_t processes_ = 0;
  std::size_t threads_ = 0;
};

}  // namespace tsuite
