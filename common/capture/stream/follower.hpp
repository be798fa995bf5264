// --follow: takes whole stacks from the processes that the target waits for, and those that they wait for.
// The capture treats them as its target, but the trace does not name them as that.
#pragma once

#include <map>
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

  /// Before the window opens: adds the servers that are in use, so that the first waits have stacks too.
  void start();
  /// Adds those that have come into use, and the processes that have ended enough waiting.
  void follow(std::span<const Event> events);

 private:
  LocalTid process_of(Tid tid) const;
  bool is_followed(LocalTid pid) const { return state_.known.holds_target(pid) || opening_.contains(pid); }
  bool is_client(LocalTid pid, LocalTid of) const;
  bool has_room(std::size_t threads) const;
  std::vector<ProcThread> threads_of(LocalTid pid) const;
  void add_servers();
  void add_wakers(std::span<const Event> events);
  void add(LocalTid pid);
  std::vector<ProcThread> admit_until(Nanos time);

  CaptureState& state_;
  ProcScanner& scanner_;
  const SocketScanner& sockets_;
  Deliveries deliveries_;
  HashMap<Tid, Nanos> asleep_since_;
  HashMap<LocalTid, Nanos> waited_for_;
  HashMap<LocalTid, bool> refused_;
  /// When each one's events will be open. Until the stream gets there, a bystander's stacks are all it has.
  std::map<LocalTid, Nanos> opening_;
  std::size_t processes_ = 0;
  std::size_t threads_ = 0;
};

}  // namespace tsuite
