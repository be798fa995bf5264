// What the reports make of readings of a lock's owner.
#include "tests/unit/lock/lock_story.hpp"
#include "tests/unit/why/why_support.hpp"
#include "why/findings/findings.hpp"

namespace tsuite::test {
namespace {

/// Thread N of process 1 is on CPU N - 1. Times are in milliseconds.
struct Standoff : Story {
  Standoff() {
    thread(1, "one", 1).thread(2, "two", 1).thread(3, "three", 1);
    place(0, 1).place(1, 2).place(2, 3).begin(0);
  }
  void wants(int ms, int tid, std::uint64_t lock) {
    run(ms * 1000, static_cast<Cpu>(tid - 1), 0).with_stack("serve;take;pthread_mutex_lock");
    with_call(futex(*this, lock * 0x100, plain_wait, 2, "lock" + std::to_string(lock)));
  }
  void sleeps(int ms, int tid) {
    run(ms * 1000, static_cast<Cpu>(tid - 1), 0).with_stack("serve;doze;do_nanosleep_[k]");
  }
  void wakes(int ms, int tid) {
    const auto cpu = static_cast<Cpu>(tid - 1);
    wake(ms * 1000, cpu, tid).in_interrupt().run(ms * 1000 + 1, cpu, tid);
  }
  void read(int ms, int waiter, int owner) {
    add(ms * 1000, no_cpu, LockOwner{1_ms * ms, Tid{owner}}).last().tid = Tid{waiter};
  }

  /// The length of each deadlock's cycle.
  std::vector<std::size_t> deadlocks() {
    end(1'000'000);
    const why::WhyResult result = why::explain(*this);
    const why::Findings findings = why::find_causes(result);
    std::vector<std::size_t> lengths;
    for (const why::Finding& finding : findings.list) {
      if (finding.kind == why::FindingKind::deadlock) lengths.push_back(finding.cycle.size());
    }
    return lengths;
  }
  Lines holders() {
    end(1'000'000);
    return parties_of(analyse(*this).rows.at(0).holders);
  }
};

TEST_CASE("An open wait is charged to the lock's owner, where that sleeps", "[owners]") {
  Standoff story;
  story.sleeps(50, 2);
  story.wants(100, 1, 1);
  story.read(120, 1, 2);
  SECTION("as read") { CHECK(story.holders() == Lines{"two doze 900000"}); }
  SECTION("unless the reading is taken back") {
    story.read(200, 1, -1);
    CHECK(story.holders().empty());
  }
  SECTION("and not a later wait") {
    story.wakes(200, 1);
    story.wants(300, 1, 1);
    CHECK(story.holders().empty());
  }
  SECTION("nor a later wait that began before the window") {
    story.scope.time.begin = 500_ms;
    story.wakes(200, 1);
    story.wants(300, 1, 2);
    CHECK(story.holders().empty());
  }
}

TEST_CASE("Owners that lead round a cycle are a deadlock", "[owners]") {
  Standoff story;
  const int length = GENERATE(1, 2, 3);
  for (int tid = 1; tid <= 3; ++tid) story.wants(tid, tid, static_cast<std::uint64_t>(tid % length) + 1);
  for (int tid = 1; tid <= 3; ++tid) story.read(50, tid, tid % length + 1);
  const std::vector<std::size_t> one_cycle{static_cast<std::size_t>(length)};
  SECTION("while it lasts") { CHECK(story.deadlocks() == one_cycle); }
  SECTION("and when a signal ends it") {
    for (int tid = 1; tid <= 3; ++tid) story.wakes(900, tid);
    CHECK(story.deadlocks() == one_cycle);
  }
  SECTION("but not when they soon back off") {
    for (int tid = 1; tid <= 3; ++tid) story.wakes(60, tid);
    CHECK(story.deadlocks().empty());
  }
}

TEST_CASE("In a PID namespace, a reading outlasts its thread's placeholder", "[owners]") {
  Story story;
  story.info.pid_namespace = true;
  const auto tell = [&](int us, const Payload& payload) {
    story.add(us, no_cpu, payload).last().tid = placeholder_tid(LocalTid{2});
  };
  tell(0, ThreadInfo{.local_tid = LocalTid{2}, .local_pid = LocalTid{2}});
  tell(0, Snapshot{TaskState::sleeping, 0});
  tell(0, SleeperStack{});
  story.with_stack("serve;take;pthread_mutex_lock").with_call(futex(story, 0x100, plain_wait, 2));
  tell(0, LockOwner{0_ns, placeholder_tid(LocalTid{2})});
  story.begin(1).wake(900'000, 0, 5000).in_interrupt();
  story.add(900'001, no_cpu, ThreadInfo{.local_tid = LocalTid{2}, .local_pid = LocalTid{2}}).last().tid =
      Tid{5000};
  story.run(900'001, 0, 5000).end(1'000'000);
  CHECK(parties_of(analyse(story).rows.at(0).holders) == Lines{"t5000 take 900000"});
}

TEST_CASE("An owner that ran after the reading may have let go, and closes no cycle", "[owners]") {
  Standoff story;
  story.wants(100, 1, 1);
  story.read(120, 1, 2);
  story.wants(200, 2, 2);
  story.read(220, 2, 1);
  CHECK(story.deadlocks().empty());
}

}  // namespace
}  // namespace tsuite::test
