#include <fmt/core.h>

#include "common/render/report/output.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/unit/why/why_support.hpp"
#include "why/report/render.hpp"

namespace tsuite::why {
namespace {

using test::Story;

constexpr std::string_view timer = "main;spin;asm_sysvec_apic_timer_interrupt_[k];hrtimer_wakeup_[k]";

/// What follows the findings, which have tests of their own.
std::string screen(const WhyResult& result, const ScreenSettings& settings = {.root_causes = true}) {
  Report report = render_screen(result, settings);
  report.tables.erase(report.tables.begin());
  std::string text;
  for (const Table& table : report.tables) text += "\n" + render_table(table, {});
  for (const std::string& note : report.notes) text += "\n" + note + "\n";
  return text;
}

Story& block_on_mutex(Story& story, std::int64_t us, Cpu cpu) {
  const Call call{.syscall = story.catalog.intern("futex"),
                  .object = story.catalog.intern("ledger_mutex"),
                  .operation = 128,
                  .expected = 2,
                  .address = 0x1000,
                  .key_space = 1,
                  .key_offset = 0x1000};
  return story.run(us, cpu, 0)
      .with_stack("serve;post_entry;pthread_mutex_lock;futex_wait_[k]")
      .with_call(call);
}

/// The worker waits for the flusher's mutex, while the flusher waits on a pipe for a process that sleeps.
void tell_chain(Story& story) {
  story.thread(1, "worker").thread(2, "flusher", 1).thread(3, "rates");
  story.begin(0).run(0, 0, 1).run(0, 1, 2).run(0, 2, 3);
  story.run(100, 2, 0).with_stack("main;nap;do_nanosleep_[k]");
  story.run(100, 1, 0).with_stack("flush;fetch_rates;pipe_read_[k]");
  block_on_mutex(story, 100, 0);
  story.wake(700, 2, 3).in_interrupt().with_stack(timer).run(700, 2, 3);
  story.wake(700, 2, 2, 1).with_stack("main;answer;pipe_write_[k]").run(700, 1, 2);
  story.wake(900, 1, 1, 0).with_stack("flush;pthread_mutex_unlock;do_futex_[k]").run(900, 0, 1).end(1000);
}

TEST_CASE("a chain is followed across processes to its root", "[why]") {
  Story story;
  story.scope.target.tids = {LocalTid{1}};
  tell_chain(story);
  const WhyResult result = explain(story);
  CHECK(screen(result) == R"(
worker (1)   1.00 ms wall
  80%  user-lock    ledger_mutex, in post_entry < serve
         75% of it  held by flusher (2), which was waiting on a pipe in fetch_rates
         75% of it    waiting for rates (3), which was sleeping in nap
         25% of it  held by flusher (2), which was running (unlocks in flush)
  20%  running

Root causes of 800 us of waiting
  75%  timer        rates (3) sleeping in nap
  25%  CPU work     flusher (2) running (wakes them in flush)
)");

  const Json thread = render(result, story.catalog, {Format::json}).json["threads"].items().at(0);
  const Json holder = thread["waits"].items().at(0)["causes"].items().at(0);
  const Json sleeper = holder["causes"].items().at(0);
  CHECK(sleeper.dump() ==
        R"({"tid":3,"host_ids":false,"pid":3,"comm":"rates","doing":"sleep","object":null,"site":"nap",)"
        R"("ns":600000,"stack":["main","nap","do_nanosleep"],"causes":[{"tid":null,"host_ids":false,)"
        R"("pid":null,"comm":null,"doing":"interrupt","object":"timer","site":null,"ns":600000,)"
        R"("stack":["asm_sysvec_apic_timer_interrupt","hrtimer_wakeup"],"causes":[]}]})");

  CHECK(
      render_profile(result, story.catalog, {Format::folded}).render({}) ==
      "worker;[on-cpu] 200\n"
      "worker;serve;post_entry;pthread_mutex_lock;[user-lock ledger_mutex];flusher;[on-cpu] 200\n"
      "worker;serve;post_entry;pthread_mutex_lock;[user-lock ledger_mutex];flusher;flush;fetch_rates;[pipe];"
      "rates;main;nap;[sleep];[interrupt timer] 600\n");
}

TEST_CASE("a single stall is told in order, with durations", "[why]") {
  Story story;
  story.scope.target.tids = {LocalTid{1}};
  story.scope.time = {99_us, 902_us};
  tell_chain(story);
  const Report report = render_screen(explain(story, {.stalls = true}), {});
  CHECK("\n" + render_table(report.tables.at(2), {}) == R"(
Longest wait of worker (1): 800 us, from 0.000100 to 0.000900
 800 us user-lock   ledger_mutex, in post_entry < serve
            600 us  held by flusher (2), which was waiting on a pipe in fetch_rates
            600 us    waiting for rates (3), which was sleeping in nap
            200 us  held by flusher (2), which was running (unlocks in flush)
)");
}

TEST_CASE("a convoy is blamed on the holder, like threads fold, and idle ones go last", "[why]") {
  constexpr int workers = 20;
  Story story;
  story.thread(1, "flusher").thread(2, "janitor", 1);
  for (int n = 0; n < workers; ++n) story.thread(10 + n, fmt::format("worker-{}", n), 1);
  story.add(0, no_cpu, DeviceName{1, story.catalog.intern("vda")});
  story.begin(0).run(0, 0, 2).run(0, 0, 1).with_stack("main;tidy;do_nanosleep_[k]");
  const auto io = [&](BlockIo::Phase phase) {
    return BlockIo{8, 1, 8, story.catalog.intern("WS"), 0, phase};
  };
  story.add(0, 0, io(BlockIo::Phase::issue)).run(0, 0, 0, TaskState::uninterruptible);
  story.with_stack("flush;sync_ledger;io_schedule_[k]");
  story.with_call(
      {.syscall = story.catalog.intern("fsync"), .object = story.catalog.intern("/db/ledger.dat")});
  const auto cpu_of = [](int n) { return static_cast<Cpu>(n + 1); };
  for (int n = 0; n < workers; ++n) block_on_mutex(story.run(0, cpu_of(n), 10 + n), 0, cpu_of(n));
  story.add(900, 0, io(BlockIo::Phase::complete))
      .in_interrupt()
      .wake(900, 0, 1)
      .in_interrupt()
      .run(900, 0, 1);
  for (int n = 0; n < workers; ++n)
    story.wake(900 + n, cpu_of(n - 1), 10 + n, cpu_of(n)).run(900 + n, cpu_of(n), 10 + n);
  story.end(1000);
  CHECK(screen(explain(story)) == R"(
worker x20   20.0 ms wall
  91%  user-lock    ledger_mutex, in post_entry < serve
         99% of it  held by flusher (1), which was waiting on disk in sync_ledger
   9%  running

flusher (1)   1.00 ms wall
  90%  disk         ledger.dat, in sync_ledger < flush; vda 900 us a request
  10%  running

Idle: janitor (2)

Root causes of 19.1 ms of waiting
  99%  disk         flusher (1) in sync_ledger: ledger.dat; vda 900 us a request
)");
}

TEST_CASE("waits in one function stand apart by their callers, and an interrupt ends a chain", "[why]") {
  Story story;
  story.thread(1, "db").thread(2, "encoder").scope.target.comms = {"db"};
  story.begin(0).run(0, 0, 1).run(0, 1, 2);
  story.run(0, 0, 0).with_stack("main;read_query;wait_for;wait_any;ep_poll_[k]");
  story.wake(500, 1, 1, 0).in_interrupt().with_stack("net_rx_action_[k]").run(500, 0, 1);
  story.run(500, 0, 0).with_stack("main;lock_row;wait_for;wait_any;ep_poll_[k]");
  story.wake(800, 1, 1, 1).in_interrupt().with_stack(timer).run(950, 1, 1, TaskState::running).end(1000);
  CHECK(screen(explain(story)) == R"(
db (1)   1.00 ms wall
  50%  poll         in wait_any < wait_for < read_query; woken by the network
  30%  poll         in wait_any < wait_for < lock_row; until its timeout
  15%  runnable     100% of it behind encoder (2) on CPU 1
   5%  running

Root causes of 650 us of waiting
  77%  network      db (1) polling in wait_any
  23%  run queue    db (1) waiting for a CPU, mostly behind encoder (2) on CPU 1
)");
}

TEST_CASE("a timeout whose stack was not sampled is not a root cause", "[why]") {
  Story story;
  story.thread(1, "writer").begin(0).run(0, 0, 1).run(0, 0, 0).with_stack("main;ep_poll_[k]");
  story.wake(200, 0, 1).in_interrupt().with_stack(timer).run(200, 0, 1).run(200, 0, 0).with_stack(
      "main;ep_poll_[k]");
  story.wake(900, 0, 1).in_interrupt().run(900, 0, 1).end(1000);
  CHECK(screen(explain(story)) == R"(
writer (1)   1.00 ms wall
  90%  poll         in main; until its timeout
  10%  running
)");
}

TEST_CASE("threads of one name with different jobs do not fold", "[why]") {
  Story story;
  story.thread(1, "db").thread(2, "db").thread(3, "db").begin(0).run(0, 0, 1).run(0, 1, 2).run(0, 2, 3);
  story.run(600, 0, 0).with_stack("main;lock_row;ep_poll_[k]");
  story.run(700, 1, 0).with_stack("main;lock_row;ep_poll_[k]");
  story.run(600, 2, 0).with_stack("main;vacuum;my_driver_wait_[k]").end(1000);
  CHECK(screen(explain(story)) == R"(
db x2   2.00 ms wall
  65%  running
  35%  poll         in lock_row < main

db (3)   1.00 ms wall
  60%  running
  40%  other        in my_driver_wait < vacuum < main
)");
}

TEST_CASE("what -E leaves out is counted in entries", "[why]") {
  Story story;
  story.thread(1, "db").thread(2, "worker-1").thread(3, "worker-2").thread(4, "unseen");
  story.begin(0).run(0, 0, 1).run(0, 1, 2).run(0, 2, 3);
  story.run(100, 1, 0).with_stack("main;ep_poll_[k]");
  story.run(100, 2, 0).with_stack("main;ep_poll_[k]").end(1000);
  const WhyResult result = explain(story);
  CHECK(render_screen(result, {.entries = 1}).notes.at(0) == "1 more entry is not shown (-E 2 shows all).");
  CHECK(screen(result, {.entries = 2}).find("not shown") == std::string::npos);
}

TEST_CASE("a thread that is stuck throughout leads, and is said to be still waiting", "[why]") {
  Story story;
  story.thread(1, "worker").run(0, 0, 1);
  block_on_mutex(story, 5, 0).begin(10).end(1010);
  CHECK(screen(explain(story)) == R"(
Longest stall, of worker (1): 1.00 ms, from 0.000010 to 0.001010
1.00 ms user-lock   ledger_mutex, in post_entry < serve; still waiting at the end
  It began before the window.
  It outlasts the window.

worker (1)   1.00 ms wall
 100%  user-lock    ledger_mutex, in post_entry < serve; still waiting at the end

Root causes of 1.00 ms of waiting
 100%  unknown      worker (1) waiting for ledger_mutex in post_entry; still waiting at the end
)");
}

TEST_CASE("a trace without stacks says what it lacks, and still knows a disk wait by its request", "[why]") {
  Story story;
  const auto io = [&](BlockIo::Phase phase) { return BlockIo{8, 1, 8, story.catalog.intern("R"), 0, phase}; };
  story.info.features.add(Feature::block_io);
  story.thread(1, "dd").begin(0).run(0, 0, 1).add(10, 0, io(BlockIo::Phase::issue));
  story.run(10, 0, 0, TaskState::uninterruptible).add(70, 0, io(BlockIo::Phase::complete)).in_interrupt();
  story.wake(70, 0, 1).in_interrupt().run(70, 0, 1).run(80, 0, 0).end(100);
  const WhyResult result = explain(story);
  CHECK(render_csv(render(result, story.catalog, {Format::csv}).tables.at(0), {}) ==
        "tid,pid,comm,doing,object,site,ns\n1,1,dd,running,,,20000\n1,1,dd,disk,,,60000\n1,1,dd,other,,,"
        "20000\n");
  REQUIRE(result.warnings.size() == 1);
  CHECK(result.warnings[0].text() ==
        "the trace has no stacks, so most waits have neither a reason nor a call site; `tsuite record` "
        "captures "
        "everything");
}

TEST_CASE("hostile names stay text, and sampled stacks are owned up to", "[why]") {
  Story story;
  story.thread(1, "\x1b[2J\n\xff").begin(0).run(0, 0, 1);
  story.run(0, 0, 0).with_stack("main;\x1b]0:x\x07;pipe_read_[k]").last().rationed = true;
  story.wake(100, 0, 1).in_interrupt().run(100, 0, 1).run(100, 0, 0).last().rationed = true;
  story.wake(200, 0, 1).in_interrupt().run(200, 0, 1).end(400);
  const std::string text = screen(explain(story));
  CHECK(text.find_first_of("\x1b\x07\xff") == std::string::npos);
  CHECK(test::contains(text, "Stacks were sampled: reasons are estimated for 50% of the blocked time."));
}

TEST_CASE("every format says that figures are estimates, and the table says it once", "[why]") {
  Story story;
  tell_chain(story);
  WhyResult result = explain(story);
  for (ThreadTimes& times : result.threads) {
    times.estimated_stacks = times.blocked / 2;
    times.estimated_causes = times.blocked / 4;
  }
  const Format format = GENERATE(Format::table, Format::json, Format::svg, Format::pprof);
  const Report report = render(result, story.catalog, {format});
  const test::TempDir folder;
  const std::string path = folder.file("report");
  Output({path, format}).write_report(report, story.timeline().summary());
  const std::string text = test::run({"gzip", "-dcf", path}).out;
  CHECK(test::contains(text, "were sampled: reasons are estimated for 50% of the blocked time"));
  CHECK(test::contains(text, "causes are estimated for 25% of the blocked time"));
  for (const char* name : {"estimated_stacks", "estimated_causes"}) {
    const auto named = [&](const Warning& warning) { return warning.name == name; };
    CHECK(std::ranges::count_if(report.warnings, named) == (format == Format::table ? 0 : 1));
  }
}

TEST_CASE("threads from outside the PID namespace are marked", "[why]") {
  Story story;
  story.info.pid_namespace = true;
  story.thread(1, "db").thread(2, "encoder").scope.target.comms = {"db"};
  story.begin(0).run(0, 0, 1).run(0, 1, 2);
  block_on_mutex(story, 0, 0).wake(500, 1, 1, 1).run(900, 1, 1, TaskState::running).end(1000);
  const WhyResult result = explain(story);
  const std::string text = screen(result);
  CHECK(test::contains(text, "db (1*)   1.00 ms wall"));
  CHECK(test::contains(text, "held by encoder (2*)"));
  CHECK(test::contains(text, "behind encoder (2*) on CPU 1"));

  const Json json = render(result, story.catalog, {Format::json}).json;
  const Json thread = json["threads"].items().at(0);
  CHECK(thread["host_ids"].boolean());
  CHECK(thread["blame"].items().at(0)["host_ids"].boolean());
  CHECK(thread["waits"].items().at(0)["causes"].items().at(0)["host_ids"].boolean());
  CHECK(json["root_causes"].items().at(0)["host_ids"].boolean());
  const Table rows = render(result, story.catalog, {Format::csv}).tables.at(0);
  CHECK(render_csv(rows, 1, {.host_ids = true}).ends_with(",tid pid\n"));
}

}  // namespace
}  // namespace tsuite::why
