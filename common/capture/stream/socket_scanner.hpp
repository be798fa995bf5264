// Reads the machine's sockets in rounds, a slice at a time, and tells of them as SocketInfo.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/base/pacer.hpp"
#include "common/capture/stream/capture_state.hpp"
#include "common/linux/socket_table.hpp"

namespace tsuite {

class SocketScanner {
 public:
  /// For each client and its server, whether a TCP connection between them is in use.
  using Links = std::map<std::pair<LocalTid, LocalTid>, bool>;

  explicit SocketScanner(CaptureState& state) : state_(state) {}

  /// Call it before the window opens, once the target's threads are known.
  void read_first();
  /// Goes on, if it is time to.
  void read_more();
  /// As of the last whole round.
  const Links& links() const { return links_; }

 private:
  struct Round {
    std::vector<LocalTid> unlisted;          // taken from the back, where the target's are
    std::map<std::string, LocalTid> unread;  // namespaces, each with a process that is in it
    HashMap<std::uint64_t, std::vector<LocalTid>> owners;
    std::vector<SocketTable> tables;
    std::vector<LocalTid> relisted;  // a few of the target's, whose connections may be too young for `owners`
    bool cut_short =
        false;  // a list or a table took too long, so a peer that is missing may be here all the same
  };

  void advance(Nanos deadline);
  void list_next_process(Round& round);
  static bool list_sockets(LocalTid pid, Round& round);
  static LocalTid peer_of(const Socket& socket, const Round& round);
  void finish(Round& round);
  void tell(const Socket& socket, Nanos time, LocalTid owner, LocalTid peer);

  CaptureState& state_;
  std::optional<Round> round_;
  Nanos next_round_;
  Nanos interval_;  // beyond the least
  Pacer pacer_{state_.plan.frugal ? 2000 : 100, 4_s};
  Links links_;
  HashMap<std::uint64_t, Socket> connected_;  // by inode, as of the last round
  /// What does not change is told again only now and then, for a flight recorder that has forgotten it.
  std::set<std::uint64_t> told_;
  Nanos next_retelling_;
  std::set<std::size_t> names_;  // hashes of those in the catalog
  int rounds_cut_short_ = 0;     // in a row
};

}  // namespace tsuite
