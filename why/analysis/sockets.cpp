#include "why/analysis/sockets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/base/text.hpp"
#include "common/timeline/folding.hpp"
#include "why/analysis/places.hpp"

namespace tsuite::why {
namespace {

using Role = SocketInfo::Role;

constexpr std::size_t most_sockets = 65536;
constexpr int most_asks = 16;
constexpr int most_lean = 3;
/// Linux waits at least this long before it takes a lone segment for lost.
constexpr Nanos cost_of_a_retransmit = 200_ms;
/// The round trip leaves out a short queue, which cannot be told from a delayed acknowledgement.
constexpr Nanos surely_no_queue = 150_ms;
/// A shorter wait that the trace does not cross is no reason to name a process on this machine.
constexpr Nanos long_silence = 250_ms;

bool may_be_on_socket(const Place& place) {
  return place.doing == Activity::network || place.doing == Activity::poll ||
         (place.doing == Activity::other && place.stack == StackId::none && !place.wants_work);
}

/// Every wait for the network is in the peer's time or on the way, and the way is what can be measured.
Obstacle other_machine(const Connections::Server& server, Nanos waited, Nanos each) {
  const std::string figures = fmt::format(
      "{}round trip {}, {}", each > 0_ns ? fmt::format("{} a reply, ", format_duration(each)) : "no reply, ",
      server.round_trip > 0_ns ? format_duration(server.round_trip) : "unknown",
      server.retransmits == 0 ? "no retransmits" : counted(server.retransmits, "retransmit"));
  const auto obstacle = [&](std::string_view what, std::string advice) {
    return Obstacle{FindingKind::remote, std::string(server.address),
                    fmt::format("{} {} ({})", what, server.address, figures), std::move(advice)};
  };
  const Nanos resending = cost_of_a_retransmit * static_cast<std::int64_t>(server.retransmits);
  if (ratio(resending, waited) >= 0.3 || (each == 0_ns && server.retransmits > 0)) {
    return obstacle("packet loss on the way to",
                    "Look for drops on the path: full queues, a rate limit, a firewall or a bad link.");
  }
  if (ratio(server.round_trip, each) >= 0.5) {
    return obstacle("the network's round trips to",
                    "Make fewer round trips, by batching or pipelining, or move the two closer together.");
  }
  if (server.round_trip == 0_ns || ratio(server.round_trip, each) >= 0.2 || ratio(resending, waited) >= 0.1)
    return obstacle("the peer or the network at",
                    "Both may have a part in it: run tsuite why on that machine.");
  if (each > 0_ns && each < surely_no_queue) {
    return obstacle(
        "what seems to be a slow peer at",
        "A queue on the path would look the same: check with ping, and run tsuite why on that machine.");
  }
  return obstacle("a slow peer at", "The network does not account for it: run tsuite why on that machine.");
}

}  // namespace

void Sockets::follow(Sockets earlier) {
  connections_.follow(std::move(earlier.connections_));
  talks_ = std::move(earlier.talks_);
}

void Sockets::on_event(const Event& event, const Thread* /*thread*/) {
  const SocketInfo* found = event.as<SocketInfo>();
  // The waits that are still open come after everything, and need the last reading that was taken during
  // them.
  if (found == nullptr || event.time >= timeline_.window().end) return;
  const auto process = [&](Tid tid) {
    const Thread* thread = timeline_.find(tid);
    return thread != nullptr ? thread->process() : tid;
  };
  SocketInfo reading = *found;
  if (reading.peer_pid != Tid::none) reading.peer_pid = process(reading.peer_pid);
  connections_.add(event.time, process(event.tid), reading);
}

Sockets::Exchange Sockets::exchange(const Wait& wait, const Place& place) {
  if (!may_be_on_socket(place)) return {};
  const Tid process = wait.thread->process();
  const Delivery delivery = wait.waker.estimated ? Delivery{} : deliveries_.of(wait.waker.stack);
  Exchange exchange{sender_of(wait, delivery)};
  // A Unix socket wakes its reader from the sender's own thread.
  const Thread* other = exchange.sender;
  if (other == nullptr && (delivery.network || !delivery.known)) other = wait.waker.thread;
  if (other != nullptr && delivery.connects) connections_.add_link(other->process(), process);
  errands_[*wait.thread] = {};
  if (place.intent != Intent::unknown && place.intent != Intent::reply) return exchange;

  const Connections::End end = end_of(wait, other, delivery);
  if (end.role == Role::accepted) {
    exchange.intent = Intent::work;
    if (other == nullptr) return exchange;
    errands_[*wait.thread] = {other->process(), wait.blocked};
    int& asks = talk(*other, process, NameId::none).asks;
    if (!delivery.connects) asks = std::min(asks + 1, most_asks);
  } else if (end.role == Role::connected) {
    exchange.intent =
        place.intent == Intent::reply ? place.intent : intent_of_client(wait, place, end, other);
    if (exchange.intent == Intent::reply && end.server != nullptr)
      exchange.peer = count_reply(wait, *end.server, other != nullptr);
  }
  return exchange;
}

const Thread* Sockets::sender_of(const Wait& wait, Delivery delivery) {
  const Thread* under = wait.waker.under;
  if (under == nullptr || under == wait.thread) return nullptr;
  const Tid from = under->process();
  const Tid to = wait.thread->process();
  if (!delivery.known)
    return senders_.contains(hash_of(from, to)) || connections_.linked(from, to) ? under : nullptr;
  if (!delivery.sent) return nullptr;
  bounded_entry(senders_, hash_of(from, to), most_sockets) = true;
  return under;
}

Connections::End Sockets::end_of(const Wait& wait, const Thread* other, Delivery delivery) const {
  const Tid process = wait.thread->process();
  if (const NameId socket = timeline_.catalog().call(wait.call).object; socket != NameId::none) {
    const Connections::End end = connections_.end_at(process, socket);
    if (end.role != Role::unknown) return end;
  }
  if (other != nullptr) return connections_.end_towards(process, other->process());
  const bool by_network = delivery.known ? delivery.network : wait.waker.context == Context::softirq;
  return by_network ? connections_.end_towards_network(process) : Connections::End{};
}

Sockets::Talk& Sockets::talk(const Thread& thread, Tid server, NameId address) {
  return bounded_entry(talks_, hash_of(thread.tid, server, server == Tid::none ? address : NameId::none),
                       most_sockets);
}

// The connecting end also waits when it has subscribed, or only keeps the connection open. A request shows
// as a wakeup of the server, unless that was busy or is elsewhere, or in a reading taken during the wait.
Intent Sockets::intent_of_client(const Wait& wait, const Place& place, const Connections::End& end,
                                 const Thread* other) {
  Talk& state = talk(*wait.thread, other != nullptr ? other->process() : end.peer,
                     end.server != nullptr ? end.server->name : NameId::none);
  const bool ended = other != nullptr || wait.waker.context == Context::softirq;
  // A reading from an earlier period was weighed there, and may be older than the wait.
  const bool read = end.asking.time < wait.blocked.end &&
                    (end.asking.time >= wait.blocked.begin || (wait.open_begin && !connections_.follows()));
  if (read) state.lean = std::clamp(state.lean + (end.asking.outstanding ? 1 : -1), -most_lean, most_lean);
  const Talk before = state;
  if (ended) {
    state.asks = place.doing == Activity::poll ? std::max(state.asks - 1, 0) : 0;
    state.answered = true;
  }

  // Asking for the next job is waiting for work. Its server sleeps on the request until another client comes.
  const Errand* errand = other != nullptr ? errands_.find(*other) : nullptr;
  const bool long_poll =
      errand != nullptr && errand->client != Tid::none && errand->client != wait.thread->process() &&
      errand->asleep.within(wait.blocked).length() > std::min(wait.blocked.length() / 2, 1_ms);
  // Among all of a machine's processes, a request that outlasts the trace is most likely one of those.
  const bool standing = wait.open_begin && wait.open_end && timeline_.scope().target.everything();
  if (ended) state.long_poll = long_poll;
  if (state.long_poll || place.hint == Intent::work) return Intent::work;
  if (standing) return Intent::unknown;

  const bool woke = before.asks > 0;
  if (woke && before.answered && ended) return Intent::reply;
  if (read ? end.asking.outstanding : before.lean > 0 || (woke && (ended || before.answered)))
    return Intent::reply;
  return !woke && (read || before.lean < 0) ? Intent::work : Intent::unknown;
}

NameId Sockets::count_reply(const Wait& wait, const Connections::Server& server, bool crossed) {
  Replies& replies = bounded_entry(replies_, hash_of(wait.thread->process(), server.name), most_sockets);
  const Nanos length = wait.blocked.length();
  (crossed ? replies.crossed : replies.uncrossed) += length;
  if (crossed) return NameId::none;
  if (wait.waker.context == Context::softirq || wait.waker.thread != nullptr) {
    replies.ended += length;
    ++replies.count;
  }
  // Address translation makes a neighbour look remote, but then its sends are seen.
  const bool named =
      replies.uncrossed > replies.crossed && (server.remote || replies.uncrossed >= long_silence);
  return named ? server.name : NameId::none;
}

std::optional<Obstacle> Sockets::remote(const Thread& thread, const Place& place) const {
  if (place.peer == NameId::none) return std::nullopt;
  if (const auto known = bequeathed_.find(hash_of(thread.process(), place.peer)); known != bequeathed_.end())
    return known->second;
  const Connections::Server* server = connections_.end_at(thread.process(), place.peer).server;
  const auto found = replies_.find(hash_of(thread.process(), place.peer));
  if (server == nullptr || found == replies_.end()) return std::nullopt;
  const Replies& replies = found->second;
  if (server->remote) {
    const Nanos each = replies.count == 0 ? 0_ns : replies.ended / static_cast<std::int64_t>(replies.count);
    Obstacle obstacle = other_machine(*server, replies.uncrossed, each);
    // All that is seen from here is that this end sent last, as one that acknowledges messages does.
    if (place.hint != Intent::reply && server->retransmits == 0)
      obstacle.advice += " If this is a subscription or a long poll, it is only waiting for work.";
    return obstacle;
  }
  const Thread* peer = timeline_.find(server->pid);
  if (peer == nullptr) return std::nullopt;
  return Obstacle{
      FindingKind::slow_peer, std::string(server->address),
      fmt::format("{} at {}, {}", timeline_.name_of(peer).label(), server->address,
                  replies.count == 0 ? "which had not replied" : "or the network on the way"),
      fmt::format("No wakeup leads into that process: look at it with tsuite why -p {}.", peer->shown_tid())};
}

void Sockets::bequeath(const Thread& thread, const Thread& heir, const Place& place) {
  if (heir.shown_pid() || bequeathed_.size() >= most_sockets) return;
  std::optional<Obstacle> obstacle = remote(thread, place);
  if (!obstacle || bequeathed_.contains(hash_of(heir.process(), place.peer))) return;
  obstacle->estimated = true;
  obstacle->words += ", going by the first of them";
  bequeathed_.emplace(hash_of(heir.process(), place.peer), std::move(*obstacle));
}

void Sockets::fold(const Folding& folding) { folding.forget(errands_); }

}  // namespace tsuite::why
