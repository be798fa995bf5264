// Whether a wait is a hold-up, and what the findings then say. Each thread has a CPU of its own.
#include "why/findings/findings.hpp"

#include <fmt/core.h>

#include "common/frames/name_hints.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/why/why_support.hpp"
#include "why/report/render.hpp"

namespace tsuite::why {
namespace {

constexpr std::string_view timer = "asm_sysvec_apic_timer_interrupt_[k];hrtimer_wakeup_[k]";

/// Times are in milliseconds.
struct Play {
  explicit Play(std::initializer_list<std::string_view> names) {
    int tid = 0;
    for (const std::string_view name : names) story.thread(++tid, name, 1);
    story.begin(0);
    for (int each = 1; each <= tid; ++each) story.run(0, cpu_of(each), each);
  }

  static Cpu cpu_of(int tid) { return static_cast<Cpu>(tid - 1); }

  void block(std::int64_t ms, int tid, const std::string& stack) {
    story.run(ms * 1000, cpu_of(tid), 0).with_stack(stack);
  }

  void wait_on(std::int64_t ms, int tid, const std::string& site, std::string_view call,
               std::string_view name, std::uint64_t address) {
    block(ms, tid, fmt::format("{};{};futex_wait_[k]", site, call));
    story.with_call({.syscall = story.catalog.intern("futex"),
                     .object = story.catalog.intern(name),
                     .operation = call == "pthread_mutex_lock" ? 128U : 137U,
                     .expected = call == "pthread_mutex_lock" ? 2U : 0U,
                     .address = address,
                     .key_space = 1,
                     .key_offset = address});
  }

  void wake(std::int64_t ms, int waker, int tid, const std::string& stack) {
    story.wake(ms * 1000, cpu_of(waker), tid, cpu_of(tid)).with_stack(stack).run(ms * 1000, cpu_of(tid), tid);
  }

  void nap(std::int64_t from, std::int64_t to, int tid, const std::string& site) {
    block(from, tid, site + ";do_nanosleep_[k]");
    story.wake(to * 1000, cpu_of(tid), tid).in_interrupt().with_stack(timer).run(to * 1000, cpu_of(tid), tid);
  }

  Json end(std::int64_t ms) {
    story.end(ms * 1000);
    result = explain(story);
    return render(result, story.catalog, {Format::json}).json;
  }

  std::string opening() const { return render_table(render_screen(result, {}).tables.at(0), {}); }

  test::Story story;
  WhyResult result;
};

Json only_finding(const Json& report) {
  const std::vector<Json> findings = report["findings"].items();
  INFO(report["findings"].dump());
  REQUIRE(findings.size() == 1);
  return findings.front();
}

TEST_CASE("tries for the GIL are one wait, shared out among its holders", "[why][python]") {
  Play play({"waiter", "hog", "napper"});
  const auto try_for_gil = [&](std::int64_t ms, int tid) {
    play.wait_on(ms, tid, "serve;take_gil", "pthread_cond_timedwait", "gil", 0x7000);
  };
  play.nap(1, 198, 3, "doze");
  try_for_gil(198, 3);
  for (std::int64_t ms = 0; ms < 195; ms += 5) {
    try_for_gil(ms, 1);
    const std::int64_t us = (ms + 5) * 1000;
    play.story.wake(us, 0, 1).in_interrupt().with_stack(timer).run(us, 0, 1);
  }
  try_for_gil(195, 1);
  play.wake(199, 2, 3, "crunch;drop_gil;pthread_cond_signal");
  play.wake(200, 3, 1, "doze;drop_gil;pthread_cond_signal");
  const Json report = play.end(210);
  const Json finding = only_finding(report);
  CHECK(finding["kind"].text() == "gil");
  CHECK(finding["culprit"]["comm"].text() == "hog");
  CHECK(report["stalls"].items().at(0)["ns"].integer() == 200'000'000);
  const Cause& wait = times_of(play.result, 1).waits.at(0);
  CHECK(wait.causes.at(0).thread->name.comm == "hog");
  CHECK(wait.causes.at(0).time == 199_ms);
}

TEST_CASE("a thread that took the GIL while its waiter had no CPU did not hold it before", "[why][python]") {
  Play play({"waiter", "newcomer"});
  play.nap(0, 99, 2, "doze");
  play.wait_on(1, 1, "serve;take_gil", "pthread_cond_timedwait", "gil", 0x7000);
  play.story.wake(6000, 0, 1).in_interrupt().with_stack(timer).run(100'000, 0, 1);
  play.wait_on(100, 1, "serve;take_gil", "pthread_cond_timedwait", "gil", 0x7000);
  play.wake(101, 2, 1, "doze;drop_gil;pthread_cond_signal");
  CHECK(play.end(110)["stalls"].items().at(0)["ns"].integer() == 5'000'000);
  for (const Cause& cause : times_of(play.result, 1).waits.at(0).causes)
    CHECK(cause.time == (cause.thread == nullptr ? 5_ms : 1_ms));
}

TEST_CASE("A lock's finding names its holder and what it was doing, beside an idle pool", "[why][findings]") {
  Play play{"server", "rotator", "spare-1", "spare-2"};
  for (const int spare : {3, 4})
    play.wait_on(0, spare, "main;await_job", "pthread_cond_wait", "jobs", 0x2000);
  play.nap(10, 70, 2, "main;rotate_log");
  play.wait_on(10, 1, "main;write_log", "pthread_mutex_lock", "log_lock", 0x1000);
  play.wake(70, 2, 1, "main;rotate_log;pthread_mutex_unlock;do_futex_[k]");
  const Json report = play.end(100);

  const Json finding = only_finding(report);
  CHECK(finding["kind"].text() == "lock");
  CHECK(finding["summary"].text() ==
        "server (1) lost 60% of its time to log_lock in write_log, held by rotator (2), which was sleeping "
        "in rotate_log < main.");
  CHECK(finding["ns"].integer() == 60'000'000);
  CHECK(finding["object"].text() == "log_lock");
  CHECK(finding["victims"].dump() == R"([{"tid":1,"host_ids":false,"pid":1,"comm":"server","ns":60000000}])");
  CHECK(finding["culprit"]["doing"].text() == "sleep");
  const Json stall = report["stalls"].items().at(0);
  CHECK(report["stalls"].items().size() == 1);
  CHECK(stall["begin_ns"].integer() == 10'000'000);
  CHECK(stall["ns"].integer() == 60'000'000);
  CHECK(stall["kind"].text() == "lock");
  for (const Json& thread : report["threads"].items())
    CHECK(thread["held_ns"].integer() == (thread["tid"].integer() == 1 ? 60'000'000 : 0));
}

TEST_CASE("A Java monitor's timeouts are one stall, which its holder is blamed for",
          "[why][findings][java]") {
  Play play{"server", "rotator"};
  play.nap(10, 90, 2, "Log.rotate");
  for (const auto& [from, to] : {std::pair{10, 11}, {11, 19}, {19, 83}}) {
    play.wait_on(from, 1, "Log.write;ObjectMonitor::EnterI", "pthread_cond_timedwait", "", 0x1000);
    play.story.wake(to * 1000, 0, 1).in_interrupt().with_stack(timer).run(to * 1000, 0, 1);
  }
  play.wait_on(83, 1, "Log.write;ObjectMonitor::EnterI", "pthread_cond_timedwait", "", 0x1000);
  play.wake(90, 2, 1, "Log.rotate;ObjectMonitor::exit;do_futex_[k]");
  const Json report = play.end(100);
  CHECK(only_finding(report)["summary"].text() ==
        "server (1) lost 80% of its time to Java monitor in Log.write, held by rotator (2), which was "
        "sleeping in Log.rotate.");
  CHECK(report["stalls"].items().size() == 1);
  CHECK(report["stalls"].items().at(0)["ns"].integer() == 80'000'000);
}

TEST_CASE("A JVM's pauses are one finding, with the JVM's own count if it has one", "[why][findings][java]") {
  const bool counted = GENERATE(true, false);
  Play play{"server", "loader", "VM Thread"};
  play.wait_on(10, 2, "Cache.fill;VMThread::execute", "pthread_cond_wait", "", 0x1000);
  play.wait_on(12, 1, "Shop.serve;SafepointSynchronize::block", "syscall", "", 0x2000);
  for (const int tid : {1, 2}) play.wake(50, 3, tid, "SafepointSynchronize::end;do_futex_[k]");
  if (counted)
    play.story.add(60'000, 0,
                   RuntimePause{{1_ms, 60_ms}, 39_ms, 1, play.story.catalog.intern("Allocation Failure")});
  const Json finding = only_finding(play.end(100));
  CHECK(finding["kind"].text() == "gc");
  CHECK(finding["ns"].integer() == 78'000'000);
  CHECK(finding["estimated"].boolean() != counted);
  CHECK(finding["pauses"].dump() ==
        (counted ? R"({"stopped_ns":40000000,"collections":1,"collecting_ns":39000000,"other_ns":0})"
                 : R"({"stopped_ns":40000000,"collections":null,"collecting_ns":null,"other_ns":null})"));
  CHECK(finding["advice"].text().starts_with("Most of it was set off in Cache.fill."));
}

TEST_CASE("One long stall is a finding, however small its share", "[why][findings]") {
  const std::int64_t length = GENERATE(10, 30);
  Play play{"server", "rotator"};
  play.wait_on(10, 1, "main;write_log", "pthread_mutex_lock", "log_lock", 0x1000);
  play.wake(10 + length, 2, 1, "main;rotate_log;pthread_mutex_unlock;do_futex_[k]");
  CHECK(play.end(3000)["findings"].items().size() == (length == 30 ? 1 : 0));
}

TEST_CASE("A holder's one short preemption is the run queue's fault, and a long one the lock's too",
          "[why][findings]") {
  const std::int64_t length = GENERATE(30, 60);
  Play play{"server", "rotator"};
  play.story.thread(9, "hog", 9).run(10'000, 1, 9, TaskState::preempted);
  play.wait_on(10, 1, "main;write_log", "pthread_mutex_lock", "log_lock", 0x1000);
  play.story.run((10 + length) * 1000, 1, 2);
  play.wake(10 + length, 2, 1, "main;rotate_log;pthread_mutex_unlock;do_futex_[k]");
  std::vector<std::string> found;
  for (const Json& finding : play.end(3000)["findings"].items()) {
    found.push_back(fmt::format("{} {} {}", finding["kind"].text(), finding["culprit"]["comm"].text(),
                                finding["ns"].integer() / 1'000'000));
  }
  CHECK(found == (length == 30 ? std::vector<std::string>{"run-queue hog 60"}
                               : std::vector<std::string>{"lock rotator 60", "run-queue hog 60"}));
}

TEST_CASE("Many stalls of one kind do not hide a shorter one of another", "[why][findings]") {
  Play play{"server", "rotator", "batch", "packer"};
  for (std::int64_t round = 0; round < 40; ++round) {
    play.wait_on(round * 100, 3, "main;f1", "pthread_mutex_lock", "other_lock", 0x2000);
    if (round == 35) play.wait_on(3510, 1, "main;write_log", "pthread_mutex_lock", "log_lock", 0x1000);
    if (round == 35) play.wake(3540, 2, 1, "main;rotate_log;pthread_mutex_unlock;do_futex_[k]");
    play.wake(round * 100 + 60 + round / 2, 4, 3, "main;f2;pthread_mutex_unlock;do_futex_[k]");
  }
  const Json report = play.end(4000);
  std::vector<std::string> locks;
  for (const Json& finding : report["findings"].items()) locks.push_back(finding["object"].text());
  CHECK(locks == std::vector<std::string>{"other_lock", "log_lock"});
  REQUIRE(report["stalls"].items().size() == 10);
  CHECK(report["stalls"].items().front()["ns"].integer() == 79'000'000);
  CHECK(report["stalls"].items().back()["ns"].integer() == 75'000'000);
}

TEST_CASE("A thread that is told of others' finished work has not asked for it", "[why][findings]") {
  Play play{"handler", "auditor"};
  for (std::int64_t round = 0; round < 10; ++round) {
    play.wait_on(round * 10 + 1, 2, "main;f1", "pthread_cond_wait", "c", 0x2000);
    play.nap(round * 10 + 1, round * 10 + 10, 1, "main");
    play.wake(round * 10 + 10, 1, 2, "main;finish_request;pthread_cond_signal;do_futex_[k]");
  }
  CHECK(play.end(100)["findings"].items().empty());
}

TEST_CASE("A wait for a resource that nothing ends is not called healthy", "[why][findings]") {
  Play play{"handler"};
  play.wait_on(1, 1, "main;borrow_connection", "pthread_cond_wait", "c", 0x2000);
  play.end(100);
  CHECK(play.opening().starts_with("No hold-up is certain."));
}

TEST_CASE("A pool that a sleeping producer feeds is idle", "[why][findings]") {
  Play play{"feeder", "member-1", "member-2"};
  for (std::int64_t round = 0; round < 12; ++round) {
    const int member = 2 + static_cast<int>(round % 2);
    if (round == 0) play.wait_on(0, 3, "main;f1", "pthread_cond_wait", "c", 0x2000);
    if (round == 0) play.wait_on(0, 2, "main;f1", "pthread_cond_wait", "c", 0x2000);
    play.nap(round * 10, round * 10 + 10, 1, "main");
    play.wake(round * 10 + 10, 1, member, "main;f2;pthread_cond_signal;do_futex_[k]");
    play.wait_on(round * 10 + 11, member, "main;f1", "pthread_cond_wait", "c", 0x2000);
  }
  const Json report = play.end(125);
  CHECK(report["findings"].items().empty());
  CHECK(report["stalls"].items().empty());
  CHECK(play.opening() == "Nothing is holding it up.\n");
}

TEST_CASE("Threads that take turns at a condition have exhausted a pool", "[why][findings]") {
  Play play{"handler-1", "handler-2"};
  for (std::int64_t round = 0; round < 20; ++round) {
    const int holder = 1 + static_cast<int>(round % 2);
    play.wait_on(round * 10, 3 - holder, "main;f1", "pthread_cond_wait", "c", 0x2000);
    play.nap(round * 10, round * 10 + 10, holder, "main;slow_query");
    play.wake(round * 10 + 10, holder, 3 - holder, "main;f2;pthread_cond_signal;do_futex_[k]");
  }
  const Json finding = only_finding(play.end(200));
  CHECK(finding["kind"].text() == "pool");
  CHECK(finding["unsure"].boolean());
  CHECK(finding["queued_ns"].integer() == 200'000'000);
  CHECK(finding["served_ns"].integer() == 190'000'000);
  CHECK(finding["culprit"]["site"].text() == "slow_query");
}

/// Each sleeps between its turns, so that only the stacks can tell the client from the server.
Play& exchange(Play& play, const std::string& client_site) {
  for (std::int64_t round = 0; round < 10; ++round) {
    const std::int64_t now = round * 30;
    play.block(now, 2, "main;f3;pipe_read_[k]");
    play.nap(now, now + 5, 1, "main");
    play.wake(now + 5, 1, 2, client_site + ";pipe_write_[k]");
    play.block(now + 5, 1, client_site + ";pipe_read_[k]");
    play.nap(now + 5, now + 30, 2, "main;f3;f4");
    play.wake(now + 30, 2, 1, "main;f3;pipe_write_[k]");
  }
  return play;
}

TEST_CASE("The end that sends and waits inside one function is the one that asks", "[why][findings]") {
  Play play{"left", "right"};
  const Json finding = only_finding(exchange(play, "main;f1").end(300));
  CHECK(finding["kind"].text() == "slow-peer");
  CHECK(finding["summary"].text() ==
        "left (1) lost 83% of its time waiting in f1 for right (2), which was sleeping in f4 < f3.");
}

TEST_CASE("Where the two ends look alike, it says that it cannot tell", "[why][findings]") {
  Play play{"left", "right"};
  CHECK(exchange(play, "main").end(300)["findings"].items().empty());
  CHECK(play.opening().starts_with(
      "No hold-up is certain.\nUnclear: left (1) spent 250 ms waiting on a pipe in main"));
}

TEST_CASE("A producer that never rests is the bottleneck of the thread that it feeds", "[why][findings]") {
  Play play{"stage-a", "sink"};
  for (std::int64_t round = 0; round < 20; ++round) {
    play.block(round * 10 + 1, 2, "main;pipe_read_[k]");
    play.wake(round * 10 + 10, 1, 2, "main;f1;pipe_write_[k]");
  }
  const bool slow_exit = GENERATE(false, true);
  if (slow_exit) {
    play.story.add(200'500, Play::cpu_of(1), Exit{});
    play.block(201, 1, "main;exit_aio_[k]");
  }
  const Json finding = only_finding(play.end(slow_exit ? 220 : 200));
  CHECK(finding["kind"].text() == "cpu-work");
  CHECK(finding["culprit"]["comm"].text() == "stage-a");
}

TEST_CASE("Collecting asynchronous I/O is no disk wait, unless the thread submitted it", "[why][findings]") {
  const int submitter = GENERATE(1, 2);
  Play play{"reaper", "writer"};
  const auto io = [&](BlockIo::Phase phase) {
    return BlockIo{8, 1, 8, play.story.catalog.intern("W"), 0, phase};
  };
  play.story.add(0, Play::cpu_of(submitter), io(BlockIo::Phase::issue));
  play.block(0, 1, "main;syscall;do_io_getevents_[k];read_events_[k]");
  play.story.add(90'000, 0, io(BlockIo::Phase::complete))
      .in_interrupt()
      .wake(90'000, 0, 1)
      .in_interrupt()
      .run(90'000, 0, 1);
  const Json report = play.end(100);
  if (submitter == 1) CHECK(only_finding(report)["kind"].text() == "disk");
  if (submitter == 2) CHECK(report["findings"].items().empty());
}

TEST_CASE("Threads that queue behind the one that accepts are idle, but not behind one that reads",
          "[why][findings]") {
  const std::string call = GENERATE("inet_csk_accept", "tcp_recvmsg");
  Play play{"server-1", "server-2"};
  play.block(0, 1, "main;f1;" + call + "_[k]");
  play.wait_on(0, 2, "main;f1", "pthread_mutex_lock", "m", 0x1000);
  play.story.wake(90'000, 0, 1).in_interrupt().run(90'000, 0, 1);
  play.wake(91, 1, 2, "main;f1;pthread_mutex_unlock;do_futex_[k]");
  const Json report = play.end(100);
  CHECK(report["findings"].items().size() == (call == "tcp_recvmsg" ? 1 : 0));
  CHECK(report["stalls"].items().size() == (call == "tcp_recvmsg" ? 1 : 0));
}

TEST_CASE("A follower stays idle, whether its last turn is cut off or killed", "[why][findings]") {
  const std::string killer =
      GENERATE("", "do_group_exit_[k];zap_other_threads_[k]", "sys_kill_[k];complete_signal_[k]");
  Play play{"server-1", "server-2", "main"};
  play.block(0, 1, "main;f1;inet_csk_accept_[k]");
  play.wait_on(0, 2, "main;f1", "pthread_mutex_lock", "m", 0x1000);
  play.story.wake(60'000, 0, 1).in_interrupt().run(60'000, 0, 1);
  play.wake(61, 1, 2, "main;f1;pthread_mutex_unlock;do_futex_[k]");
  play.wait_on(62, 2, "main;f1", "pthread_mutex_lock", "m", 0x1000);
  if (!killer.empty()) play.wake(99, 3, 2, "main;" + killer);
  CHECK(play.end(100)["findings"].items().empty());
  for (const Cause& cause : times_of(play.result, 2).waits.at(0).causes)
    CHECK((cause.thread == nullptr || cause.thread->name.comm == "server-1"));
}

TEST_CASE("A thread that is exiting cannot be held up", "[why][findings]") {
  const bool exiting = GENERATE(false, true);
  Play play{"server"};
  if (exiting) play.story.add(5'000, 0, Exit{});
  play.story.run(10'000, 0, 0, TaskState::uninterruptible)
      .wake(90'000, 0, 1)
      .in_interrupt()
      .run(90'000, 0, 1);
  CHECK(play.end(100)["findings"].items().size() == (exiting ? 0 : 1));
}

TEST_CASE("Nor can one whose stack tells of its exit before the tracepoint does", "[why][findings]") {
  const std::string caller = GENERATE("do_exit", "begin_new_exec");
  Play play{"server"};
  play.story.run(10'000, 0, 0, TaskState::uninterruptible)
      .with_stack(caller + "_[k];mmput_[k];exit_aio_[k];schedule_[k]")
      .wake(90'000, 0, 1)
      .in_interrupt()
      .run(90'000, 0, 1);
  CHECK(play.end(100)["findings"].items().size() == (caller == "do_exit" ? 0 : 1));
}

TEST_CASE("A trace without stacks does not call its target healthy", "[why][findings]") {
  Play play{"server"};
  play.story.run(10'000, 0, 0);
  play.end(100);
  CHECK(play.opening() ==
        "No hold-up was found, but the trace does not show what 90% of the time went to.\n");
}

TEST_CASE("The words of a function's name are a hint", "[why][findings]") {
  const auto [function, intent] =
      GENERATE(table<std::string, Intent>({{"await_job", Intent::work},
                                           {"Pool::waitForResult", Intent::reply},
                                           {"read_request", Intent::work},
                                           {"handle_request", Intent::unknown},
                                           {"get_connection", Intent::resource},
                                           {"handle_connection", Intent::unknown},
                                           {"queue_push", Intent::room},
                                           {"Future::get", Intent::reply},
                                           {"ConnectionPool::get", Intent::resource},
                                           {"RpcServer::wait_for_request", Intent::work},
                                           {"ResponseWriter::run", Intent::unknown},
                                           {"finisher_thread_entry", Intent::unknown},
                                           {"lock_row", Intent::lock},
                                           {"read_block", Intent::unknown}}));
  CAPTURE(function);
  CHECK(hint_of_waiter(std::vector<std::string>{"cond_wait", function, "await_job"}) == intent);
}

}  // namespace
}  // namespace tsuite::why
