#include "tests/support/catch.hpp"
#include "tests/unit/timeline/recorded.hpp"

namespace tsuite::test {
namespace {

Wakeup enqueued(int wakee, Cpu target) {
  return {.wakee = Tid{wakee}, .target = target, .phase = Wakeup::Phase::enqueued};
}

Story& found(Story& story, int tid, TaskState state, Cpu cpu) {
  story.add(0, no_cpu, Snapshot{state, cpu}).last().tid = Tid{tid};
  return story;
}

std::uint64_t doubts(Story& story, std::string_view name) {
  for (const Warning& warning : story.timeline().summary().warnings) {
    if (warning.name == name) return warning.count;
  }
  return 0;
}

TEST_CASE("a wakeup at 5 and a switch at 8 are a delay of 3", "[timeline]") {
  Story story;
  story.begin(0).wake(5, 0, 7).run(8, 0, 7).run(20, 0, 0).end(30);
  const Recorded seen = record(story);
  CHECK(seen.life(7) == "blocked 0-5, queued 5-8, run 8-20, blocked 20-30");
  CHECK(seen.waits[0].open_begin);
  CHECK_FALSE(seen.waits[0].open_end);
  CHECK(seen.waits[1].open_end);
  CHECK(story.timeline().threads().size() == 1);  // The idle task is not a thread.
  CHECK(story.timeline().summary().warnings.empty());
}

TEST_CASE("both runnable states are preemptions", "[timeline]") {
  Story story;
  const TaskState state = GENERATE(TaskState::running, TaskState::preempted);
  story.begin(0).place(0, 7).run(4, 0, 8, state).wake(6, 0, 7).run(9, 0, 7).end(10);
  CHECK(record(story).life(7) == "run 0-4, preempted 4-9, run 9-10");
}

TEST_CASE("a wakeup that overtakes the switch-out keeps its delay", "[timeline]") {
  Story story;
  story.begin(0).place(0, 7).place(1, 8).wake(9, 1, 7, 0).run(10, 0, 0);
  if (GENERATE(false, true)) story.add(12, 1, enqueued(7, 0));
  story.run(25, 0, 7).end(30);
  const Recorded seen = record(story);
  CHECK(seen.life(7) == "run 0-10, queued 10-25, run 25-30");
  CHECK(seen.waits_of(7).at(0).waker.thread->tid == Tid{8});
}

TEST_CASE("a wakeup of a thread that does not sleep invents nothing", "[timeline]") {
  Story story;
  story.begin(0).wake(1, 0, 7).run(2, 0, 7).place(1, 8).wake(5, 1, 7, 0);
  SECTION("its next sleep has a wakeup of its own") {
    story.run(10, 0, 0).wake(20, 1, 7, 0).run(25, 0, 7).end(30);
    CHECK(record(story).life(7) ==
          "blocked 0-1, queued 1-2, run 2-10, blocked 10-20, queued 20-25, run 25-30");
  }
  SECTION("the wakeup was complete before the switch-out, and the next is missing") {
    story.add(6, 1, enqueued(7, 0)).run(10, 0, 0).run(25, 0, 7).end(30);
    const Recorded seen = record(story);
    CHECK(seen.life(7) == "blocked 0-1, queued 1-2, run 2-10, blocked 10-25, run 25-30");
    CHECK_FALSE(seen.waits_of(7).at(1).delayed);
    CHECK(doubts(story, "missing_wakeups") == 1);
  }
}

TEST_CASE("a thread first heard of by a wakeup may have been running", "[timeline]") {
  Story story;
  story.begin(0).place(0, 7).place(1, 8).wake(5, 1, 7, 0).run(10, 0, 0).end(20);
  CHECK(record(story).life(7) == "run 0-10, blocked 10-20");
}

TEST_CASE("a wait follows its thread from queue to queue", "[timeline]") {
  Story story;
  story.begin(0).place(0, 7).run(2, 0, 8).wake(5, 0, 7).add(7, 0,
                                                            Migrate{.moved = Tid{7}, .from = 0, .to = 1});
  story.run(9, 1, 7).end(10);
  const Recorded seen = record(story);
  CHECK(seen.life(7) == "run 0-2, blocked 2-5, queued 5-9, run 9-10");
  const std::vector<QueueStay>& stays = seen.queues.at(0);
  REQUIRE(stays.size() == 2);
  CHECK((stays[0].cpu == 0 && stays[0].since == 5_us && stays[1].cpu == 1 && stays[1].since == 7_us));
  CHECK(seen.runs.back().migrated);
}

TEST_CASE("an interrupt is the waker, not the thread that it landed on", "[timeline]") {
  Story story;
  story.begin(0).place(0, 8).wake(5, 0, 7).in_interrupt().run(8, 0, 7).end(10);
  const Waker waker = record(story).waits_of(7).at(0).waker;
  CHECK(waker.kind == Waker::Kind::interrupt);
  CHECK(waker.thread == nullptr);
}

TEST_CASE("a reused tid is another thread", "[timeline]") {
  Story story;
  story.begin(0).place(0, 7).run(5, 0, 8, TaskState::dead).add(10, 0, Fork{.child = Tid{7}});
  story.add(11, 0, Wakeup{.wakee = Tid{7}, .target = 0, .phase = Wakeup::Phase::created})
      .run(14, 0, 7)
      .end(20);
  CHECK(record(story).life(7) == "run 0-5 | queued 11-14, run 14-20");
}

TEST_CASE("without fork events, a life begins when the thread's parent is told", "[timeline]") {
  Story story;
  story.begin(0).place(0, 8).run(10, 0, 9).add(10, no_cpu, ThreadInfo{.parent = Tid{8}}).last().tid = Tid{7};
  story.run(14, 0, 7).end(20);
  CHECK(record(story).life(7) == "unknown 10-14, run 14-20");
}

TEST_CASE("a thread that sleeps on its way out is still one thread", "[timeline]") {
  Story story;
  story.begin(0).place(0, 8).add(1, 0, Fork{.child = Tid{7}}).run(2, 0, 7).run(5, 0, 8, TaskState::zombie);
  story.wake(6, 0, 7).run(8, 0, 7).run(9, 0, 0, TaskState::zombie).end(20);
  CHECK(record(story).life(7) == "run 2-5, blocked 5-6, queued 6-8, run 8-9");
}

TEST_CASE("a thread that execs takes its leader's id", "[timeline]") {
  Story story;
  story.thread(7, "leader").thread(8, "worker", 7).begin(0).place(0, 7).place(1, 8).run(1, 1, 0);
  story.add(2, 0, Exit{}).wake(3, 0, 8, 1).run(4, 0, 0, TaskState::zombie).run(5, 1, 8).place(1, 7);
  SECTION("and says so first") { story.add(6, 1, Exec{.old_tid = Tid{8}}).run(9, 1, 0); }
  SECTION("and switches first") { story.run(9, 1, 0); }
  SECTION("and is renamed first") {
    story.add(6, 1, ThreadInfo{.comm = story.catalog.intern("program")}).run(9, 1, 0);
  }
  story.end(10);
  CHECK(record(story).life(7) == "run 0-1, blocked 1-3, queued 3-5, run 5-9, blocked 9-10");
  CHECK(story.timeline().summary().warnings.empty());
}

TEST_CASE("a clock that is behind makes nothing negative, and breaks no chain", "[timeline]") {
  Story story;
  story.begin(0)
      .run(0, 0, 7)
      .add(90, 0, Migrate{.moved = Tid{7}, .to = 1})
      .run(100, 0, 8, TaskState::running);
  story.run(60, 1, 7).run(200, 1, 0).end(300);
  CHECK(record(story).life(7) == "run 0-100, run 100-200, blocked 200-300");
  const std::vector<Warning> warnings = story.timeline().summary().warnings;
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].name == "skewed_clocks");
}

TEST_CASE("threads that never switch have the whole window", "[timeline]") {
  Story story;
  found(found(found(story, 7, TaskState::running, 0), 8, TaskState::sleeping, 0), 9, TaskState::running, 1);
  story.begin(0).place(1, 10).run(40, 1, 11, TaskState::running).end(100);
  const Recorded seen = record(story);
  CHECK(seen.life(7) == "run 0-100");
  CHECK(seen.life(8) == "blocked 0-100");
  CHECK(seen.life(9) == "preempted 0-100");
  CHECK(seen.life(10) == "run 0-40, preempted 40-100");
  CHECK(seen.waits_of(9).at(0).open_end);
}

TEST_CASE("a wakeup for a CPU that is not traced starves nobody", "[timeline]") {
  Story story;
  story.place(0, 7).run(0, 0, 8).wake(5, 0, 7, 3).run(50, 0, 0);
  CHECK(record(story).life(7) == "blocked 0-5, unknown 5-50");
}

TEST_CASE("--time keeps the part of each interval inside it", "[timeline]") {
  Story story;
  story.scope.time = {6_us, 15_us};
  story.begin(0).wake(5, 0, 7).run(8, 0, 7).run(20, 0, 0).end(30);
  CHECK(record(story).life(7) == "queued 6-8, run 8-15");
  CHECK(story.timeline().summary().window == Span{6_us, 15_us});
  CHECK(story.timeline().summary().events == 1);
}

TEST_CASE("no interval crosses a hole, and other CPUs are spared", "[timeline]") {
  Story story;
  story.begin(0).place(0, 7).place(1, 9).run(2, 0, 8).run(3, 1, 0).add(10, 0, Lost{{10_us, 50_us}, 123});
  story.place(0, 0).wake(50, 0, 7).run(55, 0, 7).wake(60, 1, 9).run(61, 1, 9).end(70);
  const Recorded seen = record(story);
  CHECK(seen.life(7) == "run 0-2, blocked 2-10, unknown 10-50, queued 50-55, run 55-70");
  CHECK(seen.life(8) == "unknown 0-2, run 2-10, unknown 10-70");
  CHECK(seen.life(9) == "run 0-3, blocked 3-60, queued 60-61, run 61-70");
  CHECK(story.timeline().summary().lost_events == 123);
  CHECK(story.timeline().summary().warnings.size() == 1);
}

TEST_CASE("a delay that ends on a CPU with a hole is not measured", "[timeline]") {
  Story story;
  story.begin(0)
      .place(1, 8)
      .run(1, 0, 0)
      .wake(5, 1, 7, 1)
      .add(10, 0, Lost{{10_us, 50_us}, 1})
      .run(50, 0, 7)
      .end(60);
  CHECK(record(story).life(7) == "blocked 0-5, unknown 5-50, run 50-60");
}

TEST_CASE("a missing switch is counted, and its time is unknown", "[timeline]") {
  Story story;
  story.begin(0).place(0, 8).run(1, 0, 0).wake(2, 0, 7).run(3, 0, 7).place(0, 8).run(20, 0, 0).end(30);
  const Recorded seen = record(story);
  CHECK(seen.life(7) == "blocked 0-2, queued 2-3, unknown 3-30");
  CHECK(seen.life(8) == "run 0-1, unknown 1-20, blocked 20-30");
  CHECK(doubts(story, "broken_chains") == 1);
}

TEST_CASE("a CPU whose tracing stops first breaks no chain, unless it switches again", "[timeline]") {
  Story story;
  const bool again = GENERATE(false, true);
  story.begin(0).run(0, 0, 7).run(5000, 1, 7);
  if (again) story.place(0, 0).run(9000, 0, 8);
  story.end(10'000);
  CHECK(record(story).life(7) == "unknown 0-5000, run 5000-10000");
  CHECK(doubts(story, "broken_chains") == (again ? 1U : 0U));
}

TEST_CASE("switch records alone give runs, sleeps and preemptions", "[timeline]") {
  Story story;
  story.info.features = {Feature::switches};
  story.begin(0).place(0, 7).add(5, 0, HalfSwitch{false}).add(9, 0, HalfSwitch{true});
  story.add(12, 0, HalfSwitch{false, TaskState::running})
      .add(15, 0, HalfSwitch{true})
      .add(18, 0, Exit{})
      .end(30);
  CHECK(record(story).life(7) == "run 0-5, blocked 5-9, run 9-12, preempted 12-15, run 15-18");
}

TEST_CASE("-p selects threads, children old and new, and no heir to the pid", "[timeline]") {
  Story story;
  story.scope.target.pids = {LocalTid{7}};
  story.thread(3, "grandchild").add(0, no_cpu, ThreadInfo{.parent = Tid{20}}).last().tid = Tid{3};
  story.thread(20, "child").add(0, no_cpu, ThreadInfo{.parent = Tid{7}}).last().tid = Tid{20};
  story.thread(7, "main").thread(8, "worker", 7).thread(9, "stranger").begin(0).place(0, 7);
  story.add(1, 0, Fork{Tid{30}, story.catalog.intern("newborn"), Fork::Kind::process})
      .run(2, 0, 9, TaskState::dead);
  story.add(3, 0, Fork{Tid{7}, story.catalog.intern("heir"), Fork::Kind::process}).end(5);
  record(story);
  std::vector<std::string> selected;
  for (const Thread* thread : story.timeline().threads()) {
    if (thread->selected) selected.emplace_back(story.catalog.name(thread->comm));
  }
  CHECK(join(selected, " ") == "grandchild child main worker newborn");
}

TEST_CASE("in a PID namespace a thread is one, under both its ids", "[timeline]") {
  Story story;
  story.info.pid_namespace = true;
  story.scope.target.pids = {LocalTid{2}};
  const ThreadInfo local{.local_tid = LocalTid{2}, .local_pid = LocalTid{2}};
  story.add(0, no_cpu, local).last().tid = placeholder_tid(LocalTid{2});
  found(story, raw(placeholder_tid(LocalTid{2})), TaskState::uninterruptible, 0)
      .begin(0)
      .place(1, 2)
      .wake(5, 1, 900, 0);
  story.add(8, no_cpu, local).last().tid = Tid{900};
  story.run(8, 0, 900).end(10);
  const Recorded seen = record(story);
  CHECK(seen.life(900) == "blocked 0-5, queued 5-8, run 8-10");
  CHECK(seen.waits_of(900).at(0).state == TaskState::uninterruptible);
  REQUIRE(story.timeline().threads().size() == 2);
  CHECK(story.timeline().find(Tid{900})->shown_tid() == 2);
  CHECK(story.timeline().find(Tid{900})->selected);
  CHECK_FALSE(story.timeline().find(Tid{2})->selected);
}

TEST_CASE("a rationed wait borrows only from a like wait, and a long one never", "[timeline]") {
  Story story;
  story.begin(0).place(0, 7);
  std::int64_t now = 0;
  const auto sleep = [&](std::int64_t us, const char* stack) {
    story.run(now += 10, 0, 0).last().rationed = true;
    if (stack != nullptr) story.with_stack(stack);
    story.wake(now + us, 0, 7).run(now + us + 1, 0, 7);
    now += us + 1;
  };
  sleep(5, "quick");
  sleep(70'000, "slow");
  for (const std::int64_t us : {6, 80'000, 2'000, 100'000}) sleep(us, nullptr);
  story.end(now);
  const std::vector<Wait> waits = record(story).waits;
  CHECK((waits.at(2).stack == story.stack("quick") && waits[2].estimated));
  CHECK((waits.at(3).stack == story.stack("slow") && waits[3].estimated));
  CHECK(waits.at(4).stack == StackId::none);
  CHECK(waits.at(5).stack == StackId::none);
}

TEST_CASE("with pooled stacks, a wait borrows from a fair sample of its thread's namesakes", "[timeline]") {
  const bool pooled = GENERATE(true, false);
  Story story;
  story.info.pooled_stacks = pooled;
  story.begin(0).thread(7, "worker-7").thread(8, "worker-8").thread(9, "worker-9").thread(10, "timer-7");
  std::int64_t now = 2'000'000;
  const auto sleep = [&](int tid, const char* at_switch, const char* read_later) {
    now += 20;
    story.run(now - 10, 0, tid).run(now, 0, 0).last().rationed = true;
    if (at_switch != nullptr) story.with_stack(at_switch);
    if (read_later != nullptr) {
      story.add(now + 200'000, no_cpu, SleeperStack{1_us * (now + 199'000)}).with_stack(read_later);
      story.last().tid = Tid{tid};
    }
    now += 300'000;
    story.wake(now, 0, tid).run(now + 1, 0, tid).run(now + 2, 0, 0, TaskState::dead);
  };
  sleep(7, "idle", nullptr);
  sleep(8, nullptr, "rare");
  sleep(9, nullptr, nullptr);
  sleep(10, nullptr, nullptr);
  story.end(now + 10);
  const Recorded seen = record(story);
  CHECK(seen.waits_of(8).back().stack == story.stack("rare"));
  CHECK(seen.waits_of(9).back().stack == (pooled ? story.stack("idle") : StackId::none));
  CHECK(seen.waits_of(9).back().estimated == pooled);
  CHECK(seen.waits_of(10).back().stack == StackId::none);
}

TEST_CASE("pooled stacks are lent in the shares in which they were seen, and not the last alone",
          "[timeline]") {
  Story story;
  story.info.pooled_stacks = true;
  story.begin(0).place(0, 7);
  std::int64_t now = 0;
  const auto sleep = [&](const char* stack) {
    story.run(now += 10, 0, 0).last().rationed = true;
    if (stack != nullptr) story.with_stack(stack);
    story.wake(now + 1000, 0, 7).run(now + 1001, 0, 7);
    now += 1001;
  };
  for (int glimpse = 0; glimpse < 40; ++glimpse) {
    for (int wait = 0; wait < 40; ++wait) sleep(wait < 30 ? "first" : "last");
    for (int wait = 0; wait < 40; ++wait) sleep(nullptr);
    now += 1'000'000;
  }
  story.end(now);
  const std::vector<Wait> waits = record(story).waits;
  const auto lent = [&](const char* stack) {
    return std::ranges::count_if(
        waits, [&](const Wait& wait) { return wait.estimated && wait.stack == story.stack(stack); });
  };
  CHECK(lent("first") + lent("last") == 1600);
  CHECK(lent("last") == Approx(400).margin(120));
}

TEST_CASE("with pooled stacks, a bare reading of a futex wait takes the callers that were seen there",
          "[timeline]") {
  Story story;
  story.info.pooled_stacks = true;
  story.begin(0).place(0, 7);
  std::int64_t now = 0;
  const auto sleep = [&](std::uint64_t address, const char* stack, bool at_switch) {
    story.run(now += 10, 0, 0).last().rationed = true;
    if (!at_switch) story.add(now + 200, no_cpu, SleeperStack{1_us * (now + 199)}).last().tid = Tid{7};
    story.with_stack(stack).last().call = story.catalog.intern(Call{.address = address});
    now += at_switch ? 300 : 9'000'000;
    story.wake(now, 0, 7).run(now + 1, 0, 7);
  };
  sleep(0x1000, "main;lock_contended;syscall", true);
  sleep(0x1000, "syscall", false);
  sleep(0x2000, "syscall", false);
  story.end(now + 10);
  const std::vector<Wait> waits = record(story).waits;
  CHECK((waits.at(1).stack == waits[0].stack && waits[1].estimated));
  CHECK((waits.at(2).stack == story.stack("syscall") && !waits[2].estimated));
}

TEST_CASE("threads whose ids share their low bits stay apart, among few threads or many", "[timeline]") {
  const int others = GENERATE(0, 5000);
  constexpr int twin = 7 + (1 << 20);
  Story story;
  story.begin(0);
  for (int other = 0; other < others; ++other) story.thread(100 + other, "other");
  story.place(0, 7).run(4, 0, twin).run(10, 0, 7, TaskState::dead).run(15, 0, 0).end(20);
  const Recorded seen = record(story);
  CHECK(seen.life(7) == "run 0-4, blocked 4-10, run 10-15, blocked 15-20");
  CHECK(seen.life(twin) == "unknown 0-4, run 4-10");
}

TEST_CASE("a stack read from /proc goes only to the wait that covers the reading", "[timeline]") {
  Story story;
  story.begin(0)
      .place(0, 7)
      .run(10, 0, 0)
      .add(20, no_cpu, SleeperStack{15_us})
      .with_stack("first")
      .last()
      .tid = Tid{7};
  story.wake(30, 0, 7).run(31, 0, 7).run(33, 0, 0).add(35, no_cpu, SleeperStack{29_us}).with_stack("torn");
  story.last().tid = Tid{7};
  story.end(50);
  const std::vector<Wait> waits = record(story).waits;
  CHECK(waits.at(0).stack == story.stack("first"));
  CHECK(waits.at(1).stack == StackId::none);
}

TEST_CASE("periods cut intervals, and forget the dead", "[timeline]") {
  Story story;
  story.scope.period = 10_us;
  story.begin(0).place(0, 7).run(4, 0, 8, TaskState::dead).run(15, 0, 0).end(25);
  const Recorded seen = record(story);
  CHECK(seen.life(8) == "unknown 0-4, run 4-10, run 10-15, blocked 15-20, blocked 20-25");
  CHECK(seen.windows == std::vector<Span>{{0_us, 10_us}, {10_us, 20_us}, {20_us, 25_us}});
  CHECK(story.timeline().threads().size() == 1);
}

}  // namespace
}  // namespace tsuite::test
