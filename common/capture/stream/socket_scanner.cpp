#include "common/capture/stream/socket_scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "common/event/doubt_table.hpp"
#include "common/linux/proc.hpp"

namespace tsuite {
namespace {

using Role = SocketInfo::Role;

/// A round that has begun may run this much further ahead of its pace.
constexpr Nanos overdraft = 1_s;
constexpr Nanos first_slice = 200_ms;
constexpr Nanos slice = 10_ms;
constexpr Nanos longest_step = 50_ms;
constexpr Nanos least_interval = 100_ms;
/// Wakeups tell of requests within the machine, so a frugal capture needs readings only to know the ends.
constexpr Nanos frugal_interval_without_remotes = 5_s;
/// Of a target that only accepts connections, there is little new to learn.
constexpr Nanos interval_for_a_server = 2_s;
constexpr Nanos retelling_interval = 1_s;
constexpr Nanos lately = 1_s;

constexpr std::size_t most_owners = 4;
constexpr std::size_t most_relisted = 8;
/// Of one process's outgoing connections, in a round.
constexpr std::size_t most_of_target = 256;
constexpr std::size_t most_of_bystander = 16;
constexpr std::size_t most_socket_names = 65536;

}  // namespace

void SocketScanner::read_first() {
  if (state_.plan.features.has(Feature::sockets)) advance(monotonic_now() + first_slice);
}

void SocketScanner::read_more() {
  if (!state_.plan.features.has(Feature::sockets)) return;
  const Nanos start = monotonic_now();
  if (!round_ && (start < next_round_ || !pacer_.affords(start))) return;
  if (!pacer_.affords(start + overdraft)) return;
  advance(start + slice);
  pacer_.charge({start, monotonic_now()});
}

void SocketScanner::advance(Nanos deadline) {
  if (!round_) {
    next_round_ = monotonic_now() + least_interval;
    round_ = Round{list_processes()};
    std::partition(round_->unlisted.begin(), round_->unlisted.end(),
                   [&](LocalTid pid) { return !state_.follows(pid); });
  }
  Round& round = *round_;
  while (!round.unlisted.empty() || !round.unread.empty()) {
    if (monotonic_now() > deadline) return;
    if (!round.unlisted.empty()) {
      list_next_process(round);
    } else {
      const LocalTid pid = round.unread.extract(round.unread.begin()).mapped();
      for (const LocalTid again : round.relisted) {
        if (network_namespace_of(again) == network_namespace_of(pid)) list_sockets(again, round);
      }
      round.tables.push_back(read_socket_table(pid, monotonic_now() + longest_step));
      round.cut_short = round.cut_short || round.tables.back().cut_short;
      if (round.tables.back().lacks_tcp) state_.warn(monotonic_now(), doubt("no_tcp_diag"), 0);
      if (round.tables.back().refused) state_.warn(monotonic_now(), doubt("unread_sockets:refused"), 0);
    }
  }
  rounds_cut_short_ = round.cut_short ? rounds_cut_short_ + 1 : 0;
  if (rounds_cut_short_ == 2) state_.warn(monotonic_now(), doubt("unread_sockets"), 0);
  finish(round);
  round_.reset();
}

void SocketScanner::list_next_process(Round& round) {
  const LocalTid pid = round.unlisted.back();
  round.unlisted.pop_back();
  // A target without sockets has no peers to find.
  if (!state_.follows(pid) && round.owners.empty()) return round.unlisted.clear();
  if (pid == state_.host.own_pid || state_.known.is_kernel(pid) || !list_sockets(pid, round)) return;
  round.unread.try_emplace(network_namespace_of(pid), pid);
  if (state_.known.holds_target(pid) && round.relisted.size() < most_relisted) round.relisted.push_back(pid);
}

bool SocketScanner::list_sockets(LocalTid pid, Round& round) {
  const Nanos deadline = monotonic_now() + longest_step;
  const std::vector<std::uint64_t> inodes = socket_inodes_of(pid, deadline);
  round.cut_short = round.cut_short || monotonic_now() > deadline;
  for (const std::uint64_t inode : inodes) {
    std::vector<LocalTid>& owners = round.owners[inode];
    if (owners.size() < most_owners && std::ranges::count(owners, pid) == 0) owners.push_back(pid);
  }
  return !inodes.empty();
}

// Of several that have the other end, one that listens too has only lent it to a helper, as Redis does to
// save. Otherwise the youngest is most likely the one that was forked to serve it.
LocalTid SocketScanner::peer_of(const Socket& socket, const Round& round) {
  const auto peers = round.owners.find(socket.peer_inode);
  const auto listeners =
      socket.role == Role::connected ? round.owners.find(socket.listener) : round.owners.end();
  if (peers == round.owners.end())
    return listeners == round.owners.end() ? LocalTid::none : std::ranges::max(listeners->second);
  LocalTid listening = LocalTid::none;
  for (const LocalTid pid : peers->second) {
    if (listeners != round.owners.end() && std::ranges::count(listeners->second, pid) != 0)
      listening = std::max(listening, pid);
  }
  return listening != LocalTid::none ? listening : std::ranges::max(peers->second);
}

void SocketScanner::finish(Round& round) {
  if (const Nanos now = monotonic_now(); now >= next_retelling_) {
    next_retelling_ = now + retelling_interval;
    told_.clear();
  }
  pair_sockets(round.tables);
  links_.clear();
  HashMap<std::uint64_t, Socket> before = std::exchange(connected_, {});
  HashMap<LocalTid, std::size_t> counts;
  bool target_connects = false;
  bool has_remotes = false;
  for (SocketTable& table : round.tables) {
    // Where there are too many to tell of, those in use come first.
    std::ranges::stable_sort(table.sockets, {}, &Socket::since_sent);
    for (Socket& socket : table.sockets) {
      const auto owners = round.owners.find(socket.inode);
      if (owners == round.owners.end() || socket.role == Role::unknown) continue;
      const LocalTid peer = peer_of(socket, round);
      const bool outgoing = socket.role == Role::connected;
      if (round.cut_short && peer == LocalTid::none) continue;
      if (outgoing && socket.tcp) {
        settle_order(socket, before[socket.inode]);
        connected_[socket.inode] = socket;
        has_remotes = has_remotes || peer == LocalTid::none;
      }
      for (const LocalTid owner : owners->second) {
        if (outgoing && peer != LocalTid::none) {
          bool& in_use = links_[{owner, peer}];
          in_use = in_use || socket.last == Socket::Last::sent || socket.since_sent < lately;
        }
        target_connects = target_connects || (outgoing && state_.follows(owner));
        if (outgoing && ++counts[owner] > (state_.follows(owner) ? most_of_target : most_of_bystander))
          continue;
        tell(socket, table.time, owner, peer);
      }
    }
  }
  interval_ = target_connects || round.owners.empty()
                  ? 0_ns
                  : std::min(std::max(interval_, least_interval) * 3, interval_for_a_server);
  next_round_ += state_.plan.frugal && !has_remotes ? frugal_interval_without_remotes : interval_;
}

void SocketScanner::tell(const Socket& socket, Nanos time, LocalTid owner, LocalTid peer) {
  const bool outgoing = socket.role == Role::connected;
  // One accepted connection stands for all between the same two processes, on the same address.
  const std::uint64_t fact =
      hash_of(owner, peer, socket.role, outgoing ? socket.inode : hash_text(socket.local));
  if (!(outgoing && socket.tcp) && !told_.insert(fact).second) return;
  SocketInfo info{.peer_pid = state_.known.stream_id(peer),
                  .role = socket.role,
                  .sent_last = socket.last == Socket::Last::sent};
  const std::string name = socket.name();
  const std::size_t key = hash_text(name);
  if (names_.contains(key) ||
      names_.size() < (state_.follows(owner) ? most_socket_names : most_socket_names / 2)) {
    names_.insert(key);
    info.socket = state_.catalog.intern(name);
    info.rtt_us = socket.rtt_us;
    info.retransmits = socket.retransmits;
    info.sent = socket.sent;
    info.received = socket.received;
  } else if (outgoing && socket.tcp) {
    // Names are kept for good, so from now on connections go by their server's alone. Without its
    // retransmits, a round trip would acquit the network.
    info.socket = state_.catalog.intern(fmt::format("tcp *->{}", socket.remote));
  }
  state_.merger.add({.time = time, .tid = state_.known.stream_id(owner), .payload = info});
}

}  // namespace tsuite
