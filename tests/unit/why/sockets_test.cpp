#include "monitor/why_periods.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/why/why_support.hpp"
#include "why/findings/findings.hpp"

namespace tsuite::why {
namespace {

using Role = SocketInfo::Role;

constexpr int client = 10;
constexpr int server = 20;
constexpr const char* in_read = "main;read;sys_read_[k];tcp_recvmsg_[k];sk_wait_data_[k]";
constexpr const char* in_epoll = "main;epoll_wait;do_epoll_wait_[k];ep_poll_[k]";
constexpr const char* in_sleep = "main;nap;do_nanosleep_[k]";
constexpr const char* near_socket = "tcp 127.0.0.1:40000->127.0.0.1:80";
constexpr const char* far_socket = "tcp 10.0.0.1:40000->10.0.0.2:80";

const std::string sending = "sys_write_[k];tcp_sendmsg_[k];__dev_queue_xmit_[k];do_softirq_[k];";
const std::string receiving = "tcp_v4_rcv_[k];sock_def_readable_[k];try_to_wake_up_[k]";
const std::string from_backlog = "handle_softirqs_[k];net_rx_action_[k];process_backlog_[k];" + receiving;
const std::string from_card = "handle_softirqs_[k];net_rx_action_[k];e1000_clean_[k];" + receiving;
const std::string under_send = sending + from_backlog;

/// The client has CPU 0 and the server CPU 1. Each round takes 10 ms.
struct Network : test::Story {
  Network() { thread(client, "client").thread(server, "server").begin(0).place(0, client).place(1, server); }

  void deliver(std::int64_t us, Cpu cpu, int wakee, const std::string& folded) {
    wake(us, cpu, wakee, wakee == client ? 0 : 1).last().context = Context::softirq;
    if (!folded.empty()) with_stack(folded);
    run(us + 1, wakee == client ? 0 : 1, wakee);
  }

  void reading(std::int64_t us, int process, const char* name, SocketInfo socket) {
    socket.socket = catalog.intern(name);
    add(us, no_cpu, socket).last().tid = Tid{process};
  }

  void client_waits(std::int64_t us, const char* where, const char* socket) {
    run(us, 0, 0).with_stack(where);
    if (where == in_read) with_call({.syscall = catalog.intern("read"), .object = catalog.intern(socket)});
  }

  /// The server naps for 9 ms on each request.
  void round(int index, const char* where, const std::string& waker) {
    const std::int64_t start = index * std::int64_t{10'000};
    run(start + 10, 1, 0).with_stack(where);
    deliver(start + 100, 0, server, waker);
    client_waits(start + 110, where, near_socket);
    run(start + 200, 1, 0).with_stack(in_sleep);
    wake(start + 9200, 1, server).in_interrupt().run(start + 9201, 1, server);
    deliver(start + 9300, 1, client, waker);
  }

  const Cause& chief_wait(int tid) {
    result = explain(*this);
    return times_of(result, tid).waits.at(0);
  }

  WhyResult result;
};

TEST_CASE("only a softirq that delivers a send has a sender", "[why][sockets]") {
  const auto [waker, trusted] = GENERATE(table<std::string, bool>(
      {{under_send, true},
       {sending + from_card, false},
       {sending + "asm_sysvec_call_function_single_[k];irq_exit_rcu_[k];" + from_backlog, false},
       {"kthread_[k];run_ksoftirqd_[k];" + from_backlog, false},
       {"sys_read_[k];do_softirq_[k];" + from_backlog, false},
       {"", false}}));
  Network story;
  story.round(0, in_read, waker);
  story.end(10'000);
  INFO(waker);
  CHECK((story.chief_wait(client).causes.at(0).thread != nullptr) == trusted);
}

TEST_CASE("a wakeup without a stack is trusted between processes that are known to talk", "[why][sockets]") {
  const bool by_reading = GENERATE(false, true);
  Network story;
  if (by_reading) story.reading(0, client, near_socket, {.peer_pid = Tid{server}, .role = Role::connected});
  for (int index = 0; index < 3; ++index)
    story.round(index, in_epoll, index == 0 && !by_reading ? under_send : "");
  story.end(29'400);
  const Cause& cause = story.chief_wait(client).causes.at(0);
  CHECK(cause.place->doing == Activity::sleep);
  CHECK(cause.time == 27_ms);
}

TEST_CASE("the connecting end waits for replies, and the accepting end for work", "[why][sockets]") {
  const char* where = GENERATE(as<const char*>(), in_read, in_epoll);
  Network story;
  story.reading(0, client, near_socket, {.peer_pid = Tid{server}, .role = Role::connected});
  for (int index = 0; index < 5; ++index) story.round(index, where, under_send);
  story.end(49'400);
  CHECK(story.chief_wait(client).place->intent == Intent::reply);
  CHECK(times_of(story.result, server).waits.at(1).place->intent == Intent::work);
  const Findings findings = find_causes(story.result);
  REQUIRE(findings.list.size() == 1);
  CHECK(findings.list[0].kind == FindingKind::slow_peer);
  CHECK(findings.list[0].time == 45_ms);
}

TEST_CASE("a subscriber has asked for nothing", "[why][sockets]") {
  Network story;
  for (std::int64_t start = 0; start < 50'000; start += 10'000) {
    story.client_waits(start + 10, in_read, near_socket);
    story.run(start + 20, 1, 0).with_stack(in_sleep);
    story.reading(start + 5000, client, near_socket, {.peer_pid = Tid{server}, .role = Role::connected});
    story.wake(start + 9200, 1, server).in_interrupt().run(start + 9201, 1, server);
    story.deliver(start + 9300, 1, client, under_send);
  }
  story.end(50'000);
  CHECK(!story.chief_wait(client).verdict.held_up());
}

TEST_CASE("a request that the server keeps until another client comes is a wait for work", "[why][sockets]") {
  constexpr int producer = 30;
  Network story;
  story.thread(producer, "producer").place(2, producer);
  story.reading(0, client, near_socket, {.peer_pid = Tid{server}, .role = Role::connected});
  story.reading(0, producer, near_socket, {.peer_pid = Tid{server}, .role = Role::connected});
  for (std::int64_t start = 0; start < 50'000; start += 10'000) {
    story.run(start + 10, 1, 0).with_stack(in_epoll);
    story.deliver(start + 100, 0, server, under_send);
    story.run(start + 150, 1, 0).with_stack(in_epoll);
    story.client_waits(start + 200, in_read, near_socket);
    story.deliver(start + 9200, 2, server, under_send);
    story.deliver(start + 9300, 1, client, under_send);
  }
  story.run(50'010, 1, 0).with_stack(in_epoll);
  story.deliver(50'100, 0, server, under_send);
  story.client_waits(50'200, in_read, near_socket);
  story.end(60'000);
  CHECK(story.chief_wait(client).verdict.kind == Verdict::Kind::work);
  CHECK(times_of(story.result, client).waits.size() == 1);
}

TEST_CASE("a remote peer's words tell it from the network", "[why][sockets]") {
  const char* where = GENERATE(as<const char*>(), in_read, in_epoll);
  const auto [rtt_us, losses, words] = GENERATE(table<std::uint32_t, std::uint32_t, std::string>(
      {{500, 0, "a slow peer at 10.0.0.2:80 (300 ms a reply, round trip 500 us, no retransmits)"},
       {90'000, 0,
        "the peer or the network at 10.0.0.2:80 (300 ms a reply, round trip 90.0 ms, no retransmits)"},
       {290'000, 0,
        "the network's round trips to 10.0.0.2:80 (300 ms a reply, round trip 290 ms, no retransmits)"},
       {500, 1,
        "packet loss on the way to 10.0.0.2:80 (300 ms a reply, round trip 500 us, 4 retransmits)"}}));
  Network story;
  for (std::uint32_t index = 0; index < 5; ++index) {
    const std::int64_t start = index * std::int64_t{301'000};
    story.client_waits(start + 10, where, far_socket);
    story.reading(start + 5000, client, far_socket,
                  {.rtt_us = rtt_us,
                   .retransmits = 70 + losses * index,
                   .sent = 100 + index,
                   .received = 99 + index,
                   .role = Role::connected,
                   .sent_last = true});
    story.deliver(start + 300'010, 1, client, "asm_common_interrupt_[k];" + from_card);
  }
  story.end(1'505'000);
  const Cause& wait = story.chief_wait(client);
  REQUIRE(wait.obstacle != nullptr);
  CHECK(wait.obstacle->kind == FindingKind::remote);
  CHECK(wait.obstacle->object == "10.0.0.2:80");
  CHECK(wait.obstacle->words == words);
}

TEST_CASE("what readings have shown of a remote peer lasts through periods that have none",
          "[why][sockets]") {
  const char* where = GENERATE(as<const char*>(), in_read, in_epoll);
  const bool asks = GENERATE(true, false);
  Network story;
  story.scope.period = 100_ms;
  // Each wait takes 40 ms, and every other one crosses into the next period.
  for (std::uint32_t index = 0; index < 20; ++index) {
    const std::int64_t start = 20'000 + index * std::int64_t{50'000};
    SocketInfo socket{.sent = index, .received = index, .role = Role::connected};
    if (index == 0 || index == 3) story.reading(start - 5000, client, far_socket, socket);
    story.client_waits(start, where, far_socket);
    socket.sent_last = asks;
    if (index == 2) story.reading(start + 5000, client, far_socket, socket);
    story.deliver(start + 40'000, 1, client, "asm_common_interrupt_[k];" + from_card);
  }
  story.end(1'020'000);
  std::vector<Nanos> remote;
  const monitor::WhyPeriods periods(story.timeline(), {}, [&](const WhyResult& result, const sched::Blame&) {
    Nanos& time = remote.emplace_back();
    for (const Finding& finding : find_causes(result).list)
      time += finding.kind == FindingKind::remote ? finding.time : 0_ns;
  });
  story.play({});
  REQUIRE(remote.size() == 11);
  // The part of a poll that is open at a period's end has no waker yet, to tell whose packet it awaits.
  const Nanos each = where == in_read ? 80_ms : 50_ms;
  for (std::size_t period = 2; period < 10; ++period) CHECK(remote[period] == (asks ? each : 0_ns));
}

TEST_CASE("a reading from after the trace does not hide a request that had no reply", "[why][sockets]") {
  Network story;
  story.client_waits(10, in_read, far_socket);
  const SocketInfo asking{.sent = 1, .role = Role::connected, .sent_last = true};
  story.reading(100'000, client, far_socket, asking);
  story.end(500'000);
  story.reading(500'100, client, far_socket, asking);
  CHECK(story.chief_wait(client).verdict.held_up());
}

TEST_CASE("a stream that only sends awaits no reply", "[why][sockets]") {
  Network story;
  story.client_waits(10, in_read, far_socket);
  for (std::uint32_t index = 1; index < 8; ++index)
    story.reading(index * std::int64_t{100'000}, client, far_socket,
                  {.sent = index, .role = Role::connected, .sent_last = true});
  story.end(800'000);
  CHECK(!story.chief_wait(client).verdict.held_up());
}

}  // namespace
}  // namespace tsuite::why
