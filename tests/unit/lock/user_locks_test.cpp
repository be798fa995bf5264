#include "common/base/error.hpp"
#include "lock/report/render.hpp"
#include "tests/support/process.hpp"
#include "tests/unit/lock/lock_story.hpp"

namespace tsuite::test {
namespace {

constexpr std::string_view in_post_entry = "serve;post_entry;pthread_mutex_lock;futex_wait_[k];schedule_[k]";
constexpr std::string_view in_sync_ledger = "flush;sync_ledger;pthread_mutex_unlock;futex_wake_[k]";
constexpr std::string_view in_gil_wait = "_PyEval_EvalFrameDefault;take_gil;pthread_cond_timedwait";

/// Threads 1 to 4 of process 1 are on CPUs 0 to 3.
void cast(Story& story) {
  story.thread(1, "worker", 1).thread(2, "flusher", 1).thread(3, "worker", 1).thread(4, "idler", 1);
  story.place(0, 1).place(1, 2).place(2, 3).place(3, 4).begin(0);
}

Call ledger(Story& story) { return futex(story, 0x4000, plain_wait, 2, "ledger_mutex"); }

/// The flusher keeps worker 1 waiting for 100 us, and worker 3 behind it. The idler waits for work.
void tell_ledger(Story& story) {
  cast(story);
  story.run(1, 3, 0)
      .with_stack("await_jobs;pthread_cond_wait")
      .with_call(futex(story, 0x5028, bitset_wait, 0, "jobs+0x28"));
  story.run(10, 0, 0).with_stack(in_post_entry).with_call(ledger(story));
  story.run(20, 2, 0).with_stack(in_post_entry).with_call(ledger(story));
  story.wake(105, 1, 1, 0).with_stack(in_sync_ledger).run(110, 0, 1);
  story.wake(115, 0, 3, 2).with_stack("serve;post_entry;pthread_mutex_unlock").run(120, 2, 3).end(1000);
}

std::string table_of(Story& story, const lock::LockResult& result, const lock::ReportOptions& options = {}) {
  const Report report = lock::lock_report(result, story.catalog, options);
  return render_table(report.tables.at(0), {}) + join(report.notes, "\n");
}

TEST_CASE("a contended mutex leads, and a pool that idles beside it is summed apart", "[lock]") {
  Story story;
  tell_ledger(story);
  CHECK(table_of(story, analyse(story)) ==
        "LOCK          KIND        CONTENDED  TOTAL WAIT    MEAN     P99     MAX\n"
        "ledger_mutex  user-mutex          2      200 us  100 us  100 us  100 us\n"
        "  waiter 100%  worker x2 in post_entry < serve\n"
        "  holder  92%  flusher (2) in sync_ledger < flush (inferred)\n"
        "  holder   8%  worker (1) in post_entry < serve (inferred)\n"
        "Idle, not contention: 999 us in 1 wait by 1 thread; --idle lists them.");
}

TEST_CASE("a user lock's wait runs until the waiter has a CPU again", "[lock]") {
  Story story;
  tell_ledger(story);
  const lock::LockRow row = analyse(story).rows.at(0);
  CHECK(row.total == 200_us);
  CHECK(row.queued == 10_us);
}

TEST_CASE("in a queue of waiters the long holder is blamed, not only the last waker", "[lock]") {
  Story story;
  tell_ledger(story);
  CHECK(parties_of(analyse(story).rows.at(0).holders) ==
        Lines{"flusher sync_ledger 185?", "worker post_entry 15?"});
}

TEST_CASE("views and filters of one story", "[lock]") {
  const auto rows = [](const lock::Settings& settings) {
    Story story;
    tell_ledger(story);
    return rows_of(analyse(story, settings));
  };
  const std::string mutex = "ledger_mutex user-mutex 2x 200";
  const std::string condition = "jobs condition 0x 999";
  CHECK(rows({.idle = true}) == Lines{condition, mutex});
  CHECK(rows({.sort = lock::Field::contended, .idle = true}) == Lines{mutex, condition});
  CHECK(rows({.view = lock::View::caller}) == Lines{"post_entry user-mutex 2x 200"});
  CHECK(rows({.view = lock::View::thread}) == Lines{"worker user-mutex 1x 100", "worker user-mutex 1x 100"});
  CHECK(rows({.view = lock::View::holder}) == Lines{"flusher user-mutex 2x 185", "worker user-mutex 1x 15"});
  CHECK(rows({.view = lock::View::kind}) == Lines{"user-mutex user-mutex 2x 200"});
  CHECK(rows({.idle = true, .kinds = {lock::parse_kind_filter("condition")}}) == Lines{condition});
  CHECK(rows({.idle = true, .locks = {"ledger*"}}) == Lines{mutex});
  CHECK(rows({.idle = true, .locks = {"0x4000"}}) == Lines{mutex});
  CHECK(rows({.idle = true, .functions = {"await"}}) == Lines{condition});
  CHECK(rows({.functions = {"sync_ledger"}}).empty());
  CHECK_THROWS_AS(lock::parse_kind_filter("mutx"), UsageError);
}

TEST_CASE("the lock report as JSON and as folded stacks", "[lock]") {
  Story story;
  tell_ledger(story);
  const lock::LockResult result = analyse(story);
  const Json row = lock::lock_report(result, story.catalog, {}, {Format::json}).json["locks"].items().at(0);
  CHECK(row["address"].text() == "0x4000");
  CHECK(row["wait_max_ns"].integer() == 100'000);
  CHECK(
      row["holders"].items().at(0).dump() ==
      R"({"stack":["flush","sync_ledger","pthread_mutex_unlock","futex_wake"],"ns":185000,"inferred":true,)"
      R"("caller":"sync_ledger","threads":[{"tid":2,"host_ids":false,"pid":1,"comm":"flusher","ns":185000}]})");
  const auto folded = [&](lock::Side side) {
    return lock::lock_profile(result, story.catalog, side, {Format::folded}).render({});
  };
  CHECK(folded(lock::Side::waiters) == "worker;" + std::string(in_post_entry) + ";[ledger_mutex] 200\n");
  CHECK(folded(lock::Side::holders) ==
        "flusher;" + std::string(in_sync_ledger) +
            ";[ledger_mutex] 185\n"
            "worker;serve;post_entry;pthread_mutex_unlock;[ledger_mutex] 15\n");
}

TEST_CASE("a lock without a symbol is named by its mapping and busiest call site", "[lock]") {
  Story story;
  cast(story);
  const Call call = futex(story, 0x7000, plain_wait, 2);
  story.run(10, 0, 0).with_stack("glance;pthread_mutex_lock").with_call(call).wake(20, 1, 1, 0).run(20, 0, 1);
  story.run(30, 0, 0).with_stack(in_post_entry).with_call(call).wake(90, 1, 1, 0).run(90, 0, 1).end(100);
  CHECK(rows_of(analyse(story)) == Lines{"[heap] in post_entry user-mutex 2x 70"});
}

TEST_CASE("a futex is one lock by its key, whatever its address", "[lock]") {
  Story story;
  story.thread(1, "a").thread(2, "b").thread(3, "c").place(0, 1).place(1, 2).place(2, 3).begin(0);
  Call first = ledger(story);
  Call second = first;
  std::size_t locks = 2;
  SECTION("shared, and mapped at two addresses") {
    second.address = 0x9000;
    locks = 1;
  }
  SECTION("private, at one address in two processes") { second.key_space = 2; }
  story.run(10, 0, 0).with_call(first).run(10, 1, 0).with_call(second);
  story.wake(50, 2, 1, 0).run(50, 0, 1).wake(60, 0, 2, 1).run(60, 1, 2).end(100);
  CHECK(analyse(story).rows.size() == locks);
}

TEST_CASE("a rwlock's readers and writers sleep on different words of one lock", "[lock]") {
  Story story;
  cast(story);
  story.run(10, 0, 0)
      .with_stack("look;pthread_rwlock_rdlock")
      .with_call(futex(story, 0x4048, bitset_wait, 3, "cache+0x48"));
  story.run(10, 2, 0)
      .with_stack("put;pthread_rwlock_wrlock")
      .with_call(futex(story, 0x404c, bitset_wait, 3, "cache+0x4c"));
  story.wake(50, 1, 1, 0).run(50, 0, 1).wake(60, 0, 3, 2).run(60, 2, 3).end(100);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"cache+0x40 user-rwlock 2x 90"});
  CHECK(result.rows[0].address == 0x4040);
}

TEST_CASE("a deadlock shows as open-ended, with no holder", "[lock]") {
  Story story;
  cast(story);
  story.run(10, 0, 0).with_stack(in_post_entry).with_call(ledger(story));
  const bool killed = GENERATE(false, true);
  if (killed)
    story.wake(100, 1, 1, 0).with_stack("exit;do_group_exit_[k];zap_other_threads_[k]").run(105, 0, 1);
  story.end(killed ? 200 : 100);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"ledger_mutex user-mutex 0x 90"});
  CHECK(result.rows[0].holders.empty());
}

TEST_CASE("a futex of unknown purpose is contention only if a thread ends the wait", "[lock]") {
  Story story;
  cast(story);
  const Call call = futex(story, 0x7000, plain_wait, 0);
  story.run(10, 0, 0)
      .with_stack("spin_or_park;syscall")
      .with_call(call)
      .wake(40, 1, 1, 0)
      .in_interrupt()
      .run(40, 0, 1);
  story.run(50, 0, 0).with_stack("spin_or_park;syscall").with_call(call).wake(55, 1, 1, 0).run(55, 0, 1);
  story.run(60, 0, 0).with_stack("spin_or_park;syscall").with_call(call).end(100);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"[heap] in spin_or_park futex 1x 5"});
  CHECK(result.idle.time == 70_us);
}

TEST_CASE("being preempted inside a futex call is no wait for the lock", "[lock]") {
  Story story;
  cast(story);
  story.run(10, 0, 0, TaskState::preempted)
      .with_stack(in_post_entry)
      .with_call(ledger(story))
      .run(50, 0, 1)
      .end(100);
  CHECK(analyse(story).rows.empty());
}

TEST_CASE("tries for the GIL are one wait, which is charged to the next thread to drop it", "[lock]") {
  Story story;
  cast(story);
  const Call call = futex(story, 0x7000, bitset_wait, 0);
  story.run(10, 0, 0).with_stack(in_gil_wait).with_call(call).wake(60, 1, 1, 0).in_interrupt().run(60, 0, 1);
  story.run(62, 0, 0).with_stack(in_gil_wait).with_call(call);
  story.wake(70, 1, 1, 0).with_stack("crunch;drop_gil;pthread_cond_signal").run(72, 0, 1).end(100);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"CPython GIL gil 1x 60"});
  CHECK(parties_of(result.rows[0].holders) == Lines{"flusher crunch 60?"});
}

TEST_CASE("a monitor's waiters each have their own futex, and are grouped by call site", "[lock]") {
  Story story;
  cast(story);
  const std::string_view stack =
      "Bank.pay;ObjectMonitor::enter(JavaThread*);ObjectMonitor::EnterI(JavaThread*);os::PlatformEvent::park("
      ");pthread_cond_wait";
  story.run(10, 0, 0).with_stack(stack).with_call(futex(story, 0x7000, bitset_wait, 0));
  story.run(10, 2, 0).with_stack(stack).with_call(futex(story, 0x8000, bitset_wait, 0));
  story.wake(50, 1, 1, 0).run(50, 0, 1).wake(60, 0, 3, 2).run(60, 2, 3).end(100);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"Java monitor in Bank.pay monitor 2x 90"});
  CHECK(!result.rows[0].address);
}

TEST_CASE("a Java monitor's timeouts are one wait, and those who pass it on are not blamed for it",
          "[lock][java]") {
  Story story;
  cast(story);
  const std::string_view waiting = "Bank.pay;[monitor of Vault];ObjectMonitor::EnterI;pthread_cond_timedwait";
  const auto wait = [&](std::int64_t us, Cpu cpu) {
    story.run(us, cpu, 0).with_stack(waiting).with_call(futex(story, 0x7000 + 0x100U * cpu, bitset_wait, 0));
  };
  wait(10, 0);
  wait(10, 2);
  story.wake(30, 0, 1).in_interrupt().run(30, 0, 1);
  wait(30, 0);
  story.wake(100, 1, 1, 0).with_stack("Bank.audit;ObjectMonitor::exit").run(100, 0, 1);
  story.wake(120, 0, 3, 2).with_stack("Bank.pay;ObjectMonitor::exit").run(120, 2, 3).end(200);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"monitor of Vault monitor 2x 200"});
  CHECK(contains(table_of(story, result), "holder  90%  flusher (2) in Bank.audit"));
}

TEST_CASE("a Python lock that threads do not take turns at is an Event or a Queue, and idle", "[lock]") {
  Story story;
  cast(story);
  const std::string_view stack = "PyObject_Vectorcall;PyThread_acquire_lock_timed;sem_wait";
  const Call event = futex(story, 0x7000, bitset_wait, 0);
  const Call lock = futex(story, 0x8000, bitset_wait, 0);
  story.run(1, 3, 0).with_stack(stack).with_call(event);
  story.run(10, 0, 0).with_stack(stack).with_call(lock).wake(12, 1, 1, 0).run(12, 0, 1);
  story.run(20, 1, 0).with_stack(stack).with_call(lock).wake(50, 0, 2, 1).run(50, 1, 2);
  story.wake(91, 0, 4, 3).run(91, 3, 4).end(100);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"Python lock user-semaphore 1x 30"});
  CHECK(result.idle.time == 92_us);
}

TEST_CASE("a wait with a borrowed stack is an estimate, and blames no stranger to the lock", "[lock]") {
  Story story;
  cast(story);
  story.thread(9, "client").place(4, 9);
  story.run(10, 0, 0).with_stack(in_post_entry).with_call(ledger(story)).last().rationed = true;
  story.wake(30, 1, 1, 0).with_stack(in_sync_ledger).run(30, 0, 1).run(40, 0, 0).last().rationed = true;
  story.wake(60, 4, 1, 0).run(60, 0, 1).end(100);
  const lock::LockRow row = analyse(story).rows.at(0);
  CHECK(row.estimated == row.total - 20_us);
  CHECK(parties_of(row.holders) == Lines{"flusher sync_ledger 20?"});
}

TEST_CASE("sleeps without a stack are owned up to", "[lock]") {
  Story story;
  cast(story);
  story.run(10, 0, 0).wake(60, 1, 1, 0).run(60, 0, 1).end(100);
  CHECK(analyse(story).warnings.at(0).text() ==
        "1 sleep (50.0 us) came with no stack, so any user lock among them is missing");
}

TEST_CASE("names from the trace stay text in the lock table", "[lock]") {
  Story story;
  tell_ledger(story);
  story.thread(2, "\x1b[2J", 1).last().time = 999_us;
  const std::string table = table_of(story, analyse(story));
  CHECK(table.find('\x1b') == std::string::npos);
  CHECK(table.find("\\x1b[2J (2) in sync_ledger") != std::string::npos);
}

}  // namespace
}  // namespace tsuite::test
