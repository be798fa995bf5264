// The TCP and Unix stream sockets of a network namespace, from sock_diag, and who has them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/event/event.hpp"

namespace tsuite {

struct Socket {
  /// Which came last: data that it sent, or data that it received.
  enum class Last : std::uint8_t { received, sent, too_close };

  std::uint64_t inode = 0;  // 0 until it has been accepted
  std::uint64_t peer_inode = 0;
  std::uint64_t listener = 0;  // the inode of the one that the connection was made to
  bool tcp = false;
  std::string local;   // "127.0.0.1:5432", or a Unix socket's path if it has one
  std::string remote;  // only for TCP
  SocketInfo::Role role = SocketInfo::Role::unknown;

  // The rest is only for TCP.
  std::uint32_t rtt_us = 0;  // a lower bound, free of the time for which the peer delays its acknowledgements
  std::uint32_t retransmits = 0;
  std::uint32_t sent = 0;  // segments with data
  std::uint32_t received = 0;
  std::uint32_t bare_acks = 0;  // segments received without data
  Last last = Last::received;
  Nanos since_sent = Nanos::max();

  /// As Call::object has it.
  std::string name() const;
};

struct SocketTable {
  Nanos time;
  std::vector<Socket> sockets;
  bool cut_short = false;  // by the deadline
  bool refused = false;    // the kernel could not be asked
  bool lacks_tcp = false;  // the kernel does not list those
};

/// "127.0.0.1:5432" or "[::1]:80", from an address in network order. Empty for port 0.
std::string endpoint_text(const std::array<std::uint32_t, 4>& address, bool six, unsigned port);

/// The same for processes that share one; empty if it cannot be read.
std::string network_namespace_of(LocalTid pid);
/// These two give what can be had by the deadline.
std::vector<std::uint64_t> socket_inodes_of(LocalTid pid, Nanos deadline);
/// Of the namespace that the process is in. Only listeners have a role yet.
SocketTable read_socket_table(LocalTid pid, Nanos deadline);

/// Sets each connection's role, and its peer and listener if those are in the tables.
void pair_sockets(std::span<SocketTable> tables);
/// Decides Last::too_close, with the help of the same socket's previous reading.
void settle_order(Socket& socket, const Socket& before);

/// Where Linux's default range of ports for outgoing connections begins.
inline constexpr unsigned first_ephemeral_port = 32768;
/// Of "host:port"; 0 if there is none.
unsigned port_number(std::string_view endpoint);
/// Of a descriptor's link, if that is "socket:[123]".
std::optional<std::uint64_t> socket_inode(std::string_view link);

}  // namespace tsuite
