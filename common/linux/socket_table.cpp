#include "common/linux/socket_table.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <sched.h>

#include <algorithm>
#include <system_error>
#include <thread>

#include "common/base/file.hpp"
#include "common/base/hash_map.hpp"
#include "common/base/strings.hpp"
#include "common/linux/netlink.hpp"

namespace tsuite {
namespace {

using namespace netlink;
using Role = SocketInfo::Role;

// The kernel's TCP states, which Unix sockets borrow.
constexpr unsigned established = 1;
constexpr unsigned syn_sent = 2;
constexpr unsigned fin_wait2 = 5;
constexpr unsigned close_wait = 8;
constexpr unsigned listening = 10;
constexpr std::uint32_t wanted_states =
    1U << established | 1U << syn_sent | 1U << fin_wait2 | 1U << close_wait | 1U << listening;

/// Linux holds an acknowledgement back for 40 ms, in the hope of a reply to send it with.
constexpr std::uint32_t longest_ack_delay_ms = 50;

std::string namespace_file(LocalTid pid) { return fmt::format("/proc/{}/ns/net", raw(pid)); }

/// A socket stays in the namespace that it was made in, so only a passing thread has to go there.
Fd open_diag(LocalTid pid) {
  const auto make = [] { return Fd(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)); };
  if (read_link(namespace_file(pid)) == read_link("/proc/self/ns/net")) return make();
  const Fd space(open(namespace_file(pid).c_str(), O_RDONLY | O_CLOEXEC));
  Fd link;
  try {
    std::thread([&] {
      if (setns(space.get(), CLONE_NEWNET) == 0) link = make();
    }).join();
  } catch (const std::system_error&) {
    return {};
  }
  return link;
}

enum class Dump : std::uint8_t {
  whole,
  refused,    // the kernel lacks the module for this family
  cut_short,  // which leaves the link unfit for another
};

template <typename Request, typename Visit>
Dump dump(int link, const Request& request, Nanos deadline, const Visit& visit) {
  const nlmsghdr asking{sizeof(nlmsghdr) + sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0,
                        0};
  if (!write_all(link, bytes_of(asking) + bytes_of(request))) return Dump::cut_short;
  Buffer buffer;
  while (auto messages = receive(link, buffer)) {
    while (messages->size() >= sizeof(nlmsghdr)) {
      const auto header = load<nlmsghdr>(*messages);
      if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
        // Both the end and an error begin with a status.
        return load<std::int32_t>(messages->substr(sizeof header)) < 0 ? Dump::refused : Dump::whole;
      }
      if (header.nlmsg_len < sizeof header || header.nlmsg_len > messages->size()) return Dump::cut_short;
      visit(messages->substr(sizeof header, header.nlmsg_len - sizeof header));
      messages->remove_prefix(std::min(aligned(header.nlmsg_len), messages->size()));
    }
    if (monotonic_now() > deadline) break;
  }
  return Dump::cut_short;
}

// The times are ages, in whole ticks of the kernel's clock. A reply acknowledges its request, so an
// acknowledgement that is missing, or came alone a little later, shows a request that has had none.
Socket::Last last_of(const tcp_info& info) {
  const std::uint32_t sent = info.tcpi_last_data_sent;
  const std::uint32_t received = info.tcpi_last_data_recv;
  if (info.tcpi_data_segs_out == 0) return Socket::Last::received;
  if (info.tcpi_data_segs_in == 0 || sent < received) return Socket::Last::sent;
  if (sent > received) return Socket::Last::received;
  const bool acked_later =
      info.tcpi_last_ack_recv < sent && sent - info.tcpi_last_ack_recv <= longest_ack_delay_ms;
  return info.tcpi_unacked > 0 || acked_later ? Socket::Last::sent : Socket::Last::too_close;
}

Socket tcp_socket(std::string_view message) {
  const auto found = load<inet_diag_msg>(message);
  const bool six = found.idiag_family == AF_INET6;
  Socket socket{.inode = found.idiag_inode,
                .tcp = true,
                .local = endpoint_text(std::to_array(found.id.idiag_src), six, ntohs(found.id.idiag_sport)),
                .remote = endpoint_text(std::to_array(found.id.idiag_dst), six, ntohs(found.id.idiag_dport))};
  if (found.idiag_state == listening) {
    socket.role = Role::listening;
    return socket;
  }
  const auto info =
      load<tcp_info>(attribute(message.substr(std::min(sizeof found, message.size())), INET_DIAG_INFO));
  const std::uint32_t least = info.tcpi_min_rtt == UINT32_MAX ? 0 : info.tcpi_min_rtt;
  socket.rtt_us = std::max(least, info.tcpi_rtt - std::min(info.tcpi_rtt, longest_ack_delay_ms * 1000));
  socket.retransmits = info.tcpi_total_retrans;
  socket.sent = info.tcpi_data_segs_out;
  socket.received = info.tcpi_data_segs_in;
  socket.bare_acks = info.tcpi_segs_in - info.tcpi_data_segs_in;
  socket.last = found.idiag_state == syn_sent ? Socket::Last::sent : last_of(info);
  if (socket.sent > 0) socket.since_sent = 1_ms * info.tcpi_last_data_sent;
  return socket;
}

void add_unix_socket(std::string_view message, std::vector<Socket>& sockets) {
  const auto found = load<unix_diag_msg>(message);
  if (found.udiag_type == SOCK_DGRAM) return;
  const std::string_view attributes = message.substr(std::min(sizeof found, message.size()));
  std::string path(attribute(attributes, UNIX_DIAG_NAME));
  if (!path.starts_with('\0')) path.resize(std::min(path.size(), path.find('\0')));
  std::ranges::replace(path, '\0', '@');
  sockets.push_back({.inode = found.udiag_ino,
                     .peer_inode = load<std::uint32_t>(attribute(attributes, UNIX_DIAG_PEER)),
                     .local = std::move(path),
                     .role = found.udiag_state == listening ? Role::listening : Role::unknown});
}

std::string_view port_of(std::string_view endpoint) { return endpoint.substr(endpoint.rfind(':') + 1); }

/// Gives the accepted sockets of one namespace their role.
void find_accepted(SocketTable& table) {
  HashMap<std::string, std::uint64_t> listeners;
  for (const Socket& socket : table.sockets) {
    if (socket.role != Role::listening) continue;
    const bool any_address = socket.local.starts_with("0.0.0.0:") || socket.local.starts_with("[::]:");
    listeners[any_address ? std::string(port_of(socket.local)) : socket.local] = socket.inode;
  }
  for (Socket& socket : table.sockets) {
    if (socket.role != Role::unknown || socket.local.empty()) continue;
    auto listener = listeners.find(socket.local);
    if (listener == listeners.end() && socket.tcp)
      listener = listeners.find(std::string(port_of(socket.local)));
    if (listener == listeners.end()) continue;
    socket.role = Role::accepted;
    socket.listener = listener->second;
  }
}

/// A server that has closed its listener still has its own port, which is no ephemeral one.
bool has_a_clients_port(const Socket& socket) {
  const unsigned own = port_number(socket.local);
  return own >= first_ephemeral_port || own > port_number(socket.remote);
}

}  // namespace

std::string Socket::name() const {
  if (tcp) return fmt::format("tcp {}{}{}", local, remote.empty() ? "" : "->", remote);
  return local.empty() ? fmt::format("unix socket:[{}]", inode) : fmt::format("unix {}", local);
}

std::string endpoint_text(const std::array<std::uint32_t, 4>& address, bool six, unsigned port) {
  if (port == 0) return {};
  const bool mapped = six && address[0] == 0 && address[1] == 0 && address[2] == htonl(0xffff);
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(six && !mapped ? AF_INET6 : AF_INET, &address[mapped ? 3 : 0], host.data(), host.size());
  return six && !mapped ? fmt::format("[{}]:{}", host.data(), port) : fmt::format("{}:{}", host.data(), port);
}

unsigned port_number(std::string_view endpoint) {
  return parse_integer<unsigned>(endpoint.substr(endpoint.rfind(':') + 1)).value_or(0);
}

std::optional<std::uint64_t> socket_inode(std::string_view link) {
  constexpr std::string_view prefix = "socket:[";
  if (!link.starts_with(prefix)) return std::nullopt;
  return parse_integer<std::uint64_t>(link.substr(prefix.size(), link.size() - prefix.size() - 1));
}

std::string network_namespace_of(LocalTid pid) { return read_link(namespace_file(pid)).value_or(""); }

std::vector<std::uint64_t> socket_inodes_of(LocalTid pid, Nanos deadline) {
  const std::string folder = fmt::format("/proc/{}/fd/", raw(pid));
  std::vector<std::uint64_t> inodes;
  for (const std::string& fd : list_directory(folder)) {
    if (monotonic_now() > deadline) break;
    if (const auto inode = socket_inode(read_link(folder + fd).value_or(""))) inodes.push_back(*inode);
  }
  return inodes;
}

SocketTable read_socket_table(LocalTid pid, Nanos deadline) {
  const Fd link = open_diag(pid);
  SocketTable table{monotonic_now()};
  table.refused = !link && !network_namespace_of(pid).empty();
  if (!link) return table;
  table.cut_short = true;
  const auto add_tcp = [&](std::string_view message) { table.sockets.push_back(tcp_socket(message)); };
  for (const std::uint8_t family : std::array<std::uint8_t, 2>{AF_INET, AF_INET6}) {
    const inet_diag_req_v2 request{.sdiag_family = family,
                                   .sdiag_protocol = IPPROTO_TCP,
                                   .idiag_ext = 1U << (INET_DIAG_INFO - 1U),
                                   .idiag_states = wanted_states};
    const Dump result = dump(link.get(), request, deadline, add_tcp);
    if (result == Dump::cut_short) return table;
    if (family == AF_INET) table.lacks_tcp = result == Dump::refused;
  }
  const unix_diag_req request{.sdiag_family = AF_UNIX,
                              .udiag_states = wanted_states,
                              .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER};
  const auto add_unix = [&](std::string_view message) { add_unix_socket(message, table.sockets); };
  table.cut_short = dump(link.get(), request, deadline, add_unix) == Dump::cut_short;
  return table;
}

void pair_sockets(std::span<SocketTable> tables) {
  // Each namespace has loopback addresses of its own.
  const auto key = [&](const SocketTable& table, const std::string& from, const std::string& to) {
    const bool loopback = from.starts_with("127.") || from.starts_with("[::1]");
    return fmt::format("{} {} {}", loopback ? &table - tables.data() : -1, from, to);
  };
  HashMap<std::string, const Socket*> by_addresses;
  HashMap<std::uint64_t, const Socket*> by_inode;
  for (SocketTable& table : tables) {
    find_accepted(table);
    for (const Socket& socket : table.sockets) {
      if (socket.tcp) by_addresses[key(table, socket.local, socket.remote)] = &socket;
      if (!socket.tcp) by_inode[socket.inode] = &socket;
    }
  }
  const auto find = [](const auto& map, const auto& wanted) {
    const auto found = map.find(wanted);
    return found == map.end() ? nullptr : found->second;
  };
  for (SocketTable& table : tables) {
    for (Socket& socket : table.sockets) {
      if (socket.role == Role::listening) continue;
      const Socket* peer = socket.tcp ? find(by_addresses, key(table, socket.remote, socket.local))
                                      : find(by_inode, socket.peer_inode);
      if (peer != nullptr) socket.peer_inode = peer->inode;
      if (peer != nullptr && socket.listener == 0) socket.listener = peer->listener;
      const bool connected =
          peer != nullptr ? peer->role == Role::accepted : socket.tcp && has_a_clients_port(socket);
      if (socket.role == Role::unknown && connected) socket.role = Role::connected;
    }
  }
}

// Either a reply came at once, or the next request followed one at once. A peer that is slow to reply
// acknowledges each request by itself, as any peer may the first few.
void settle_order(Socket& socket, const Socket& before) {
  constexpr std::uint32_t least_requests = 4;
  if (socket.last != Socket::Last::too_close) return;
  const std::uint32_t requests = socket.sent - before.sent;
  const bool slow = socket.sent >= least_requests && socket.bare_acks - before.bare_acks >= requests;
  const bool still_waiting = socket.received == before.received && before.last == Socket::Last::sent;
  socket.last = (requests == 0 ? still_waiting : slow) ? Socket::Last::sent : Socket::Last::received;
}

}  // namespace tsuite
