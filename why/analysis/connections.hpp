// Who is connected to whom, from the readings of sockets.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/hash_map.hpp"
#include "common/event/catalog.hpp"
#include "common/event/event.hpp"

namespace tsuite::why {

/// The latest reading of one or more TCP connections.
struct Asking {
  Nanos time = Nanos::max();
  bool outstanding = false;  // a request had had no reply

  void add(Nanos now, bool waits) { *this = {now, waits || (now == time && outstanding)}; }
};

class Connections {
 public:
  /// An address that one process connects to.
  struct Server {
    NameId name = NameId::none;  // of the first connection to it
    std::string_view address;
    Tid pid = Tid::none;
    bool remote = false;  // as far as the readings tell
    bool lively = false;  // replies or connections have come and gone during the trace
    Asking asking;
    Nanos round_trip;
    std::uint64_t retransmits = 0;  // during the trace
  };

  /// One process's end of a connection. The pointer lasts until the next change.
  struct End {
    SocketInfo::Role role = SocketInfo::Role::unknown;
    Tid peer = Tid::none;
    Asking asking;
    const Server* server = nullptr;
  };

  explicit Connections(const Catalog& catalog) : catalog_(catalog) {}

  /// Keeps what only several readings could tell, for the sockets whose last ones are told again.
  void follow(Connections earlier);
  bool follows() const { return earlier_until_.has_value(); }

  /// The reading's `peer_pid` must be in the same terms as `process`.
  void add(Nanos time, Tid process, const SocketInfo& reading);
  void add_link(Tid client, Tid server);
  bool linked(Tid one, Tid other) const;

  /// By the socket's name.
  End end_at(Tid process, NameId socket) const;
  /// By the process at the other end. Unknown if each connects to the other.
  End end_towards(Tid process, Tid other) const;
  /// For what came from another machine: the one server there that the process awaits, if it has no clients
  /// there.
  End end_towards_network(Tid process) const;

 private:
  struct Connection {
    SocketInfo reading;
    Asking asking;
    int unanswered = 0;  // readings in a row at which it had sent more, and received nothing
  };
  struct Process {
    bool remote_clients = false;
    NameId awaited = NameId::none;  // a remote server; none while there are several
    Nanos awaited_at;
  };

  void add_outgoing(Nanos time, Tid process, const SocketInfo& reading);

  const Catalog& catalog_;
  HashMap<std::uint64_t, Connection> connections_;  // by process and name
  HashMap<std::uint64_t, Server> servers_;          // by process and address
  HashMap<std::uint64_t, Asking> links_;            // by client and server
  HashMap<std::string_view, bool> served_;          // the ports and paths that are listened on
  HashMap<Tid, Process> processes_;
  Nanos latest_;  // the time of the last reading

  HashMap<std::uint64_t, Server> earlier_servers_;
  HashMap<Tid, Process> earlier_processes_;
  std::optional<Nanos> earlier_until_;
};

}  // namespace tsuite::why
