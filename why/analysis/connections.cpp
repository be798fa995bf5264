#include "why/analysis/connections.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "common/event/socket_parts.hpp"

namespace tsuite::why {
namespace {

using Role = SocketInfo::Role;

/// A table that is full starts afresh, and the next readings fill it again.
constexpr std::size_t most_entries = 65536;
/// A connection that goes on sending with no reply is a one-way stream.
constexpr int most_unanswered = 3;

/// Datagrams tell nothing of who waits for whom, so their sockets have no parts here.
struct Address : SocketParts {
  explicit Address(std::string_view name)
      : SocketParts(name.starts_with("udp ") ? std::string_view() : name) {}

  static std::string_view host(std::string_view end) { return end.substr(0, end.rfind(':')); }
  static std::string_view port(std::string_view end) { return end.substr(host(end).size()); }
  std::string_view service() const { return has_ports() ? port(local) : local; }
  bool may_leave_the_machine() const {
    return !remote.empty() && !remote.starts_with("127.") && host(remote) != "[::1]" &&
           host(remote) != host(local);
  }
};

std::uint64_t server_key(Tid process, const Address& address) {
  return hash_of(process, hash_text(address.remote));
}

template <typename Key, typename Value>
const Value* find(const HashMap<Key, Value>& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace

void Connections::follow(Connections earlier) {
  earlier_servers_ = std::move(earlier.servers_);
  earlier_processes_ = std::move(earlier.processes_);
  earlier_until_ = earlier.latest_;
}

void Connections::add(Nanos time, Tid process, const SocketInfo& reading) {
  latest_ = std::max(latest_, time);
  if (reading.role == Role::connected) return add_outgoing(time, process, reading);
  if (reading.role == Role::unknown) return;
  const Address address(catalog_.name(reading.socket));
  if (!address.service().empty()) bounded_entry(served_, address.service(), most_entries) = true;
  if (reading.peer_pid != Tid::none) {
    add_link(reading.peer_pid, process);
  } else if (address.may_leave_the_machine()) {
    bounded_entry(processes_, process, most_entries).remote_clients = true;
  }
}

void Connections::add_outgoing(Nanos time, Tid process, const SocketInfo& reading) {
  if (reading.peer_pid != Tid::none) add_link(process, reading.peer_pid);
  if (reading.socket == NameId::none) return;
  Connection& connection = bounded_entry(connections_, hash_of(process, reading.socket), most_entries);
  const bool fresh = connection.reading.socket == NameId::none || reading.sent < connection.reading.sent;
  const SocketInfo before = fresh ? reading : connection.reading;
  connection.reading = reading;
  const Address address(catalog_.name(reading.socket));
  if (address.remote.empty()) return;

  if (fresh || reading.received != before.received) {
    connection.unanswered = 0;
  } else if (reading.sent - before.sent > reading.retransmits - before.retransmits) {
    ++connection.unanswered;
  }
  const bool outstanding = reading.sent_last && connection.unanswered < most_unanswered;
  connection.asking.add(time, outstanding);
  if (reading.peer_pid != Tid::none) links_[hash_of(process, reading.peer_pid)].add(time, outstanding);

  const std::uint64_t key = server_key(process, address);
  Server& server = bounded_entry(servers_, key, most_entries);
  if (server.name == NameId::none) server = {reading.socket, address.remote};
  if (reading.peer_pid != Tid::none) server.pid = reading.peer_pid;
  server.remote = server.pid == Tid::none && address.may_leave_the_machine();
  server.lively =
      server.lively || reading.received != before.received || (fresh && server.asking.time < time);
  server.asking.add(time, outstanding);
  if (reading.rtt_us != 0) server.round_trip = 1_us * reading.rtt_us;
  if (reading.retransmits > before.retransmits)
    server.retransmits += reading.retransmits - before.retransmits;
  if (earlier_until_ && time <= *earlier_until_) {
    if (const Server* known = find(earlier_servers_, key)) server.lively = known->lively;
    if (const Process* known = find(earlier_processes_, process))
      bounded_entry(processes_, process, most_entries).awaited = known->awaited;
    return;
  }
  if (!server.remote || !server.lively || !outstanding) return;
  Process& client = bounded_entry(processes_, process, most_entries);
  client.awaited = client.awaited_at != time || client.awaited == server.name ? server.name : NameId::none;
  client.awaited_at = time;
}

void Connections::add_link(Tid client, Tid server) {
  bounded_entry(links_, hash_of(client, server), most_entries);
}

bool Connections::linked(Tid one, Tid other) const {
  return links_.contains(hash_of(one, other)) || links_.contains(hash_of(other, one));
}

Connections::End Connections::end_at(Tid process, NameId socket) const {
  const Address address(catalog_.name(socket));
  const Server* server = address.remote.empty() ? nullptr : find(servers_, server_key(process, address));
  if (const Connection* known = find(connections_, hash_of(process, socket)))
    return {Role::connected, known->reading.peer_pid, known->asking, server};
  // A connection that no reading has caught is like the others to its address.
  if (server != nullptr) return {Role::connected, server->pid, server->asking, server};
  if (served_.contains(address.service())) return {Role::accepted};
  return {};
}

Connections::End Connections::end_towards(Tid process, Tid other) const {
  const Asking* outgoing = find(links_, hash_of(process, other));
  const bool incoming = links_.contains(hash_of(other, process));
  if ((outgoing != nullptr) == incoming) return {};
  return incoming ? End{Role::accepted, other} : End{Role::connected, other, *outgoing};
}

Connections::End Connections::end_towards_network(Tid process) const {
  const Process* client = find(processes_, process);
  if (client == nullptr || client->remote_clients || client->awaited == NameId::none) return {};
  const Server* server = find(servers_, server_key(process, Address(catalog_.name(client->awaited))));
  if (server == nullptr || !server->remote) return {};
  return {Role::connected, Tid::none, server->asking, server};
}

}  // namespace tsuite::why
