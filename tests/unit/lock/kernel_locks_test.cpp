#include <random>

#include "common/base/error.hpp"
#include "lock/report/render.hpp"
#include "tests/unit/lock/lock_story.hpp"

namespace tsuite::test {
namespace {

constexpr std::uint64_t pipe_lock = 0xa0;
constexpr std::uint64_t other_lock = 0xb0;
constexpr std::string_view in_pipe_write =
    "main;write;vfs_write_[k];pipe_write_[k];__mutex_lock.constprop.0_[k]";

/// Threads 1, 2 and 3 are on CPUs 0, 1 and 2.
void cast(Story& story) {
  story.thread(1, "waiter").thread(2, "holder").thread(3, "third").place(0, 1).place(1, 2).place(2, 3);
}

TEST_CASE("each combination of flags has its kind", "[lock]") {
  const std::pair<std::uint32_t, std::string> kinds[] = {{0, "semaphore"},
                                                         {spin, "spinlock"},
                                                         {spin | reading, "rwlock"},
                                                         {spin | writing, "rwlock"},
                                                         {reading, "rwsem"},
                                                         {writing, "rwsem"},
                                                         {per_cpu | reading, "percpu-rwsem"},
                                                         {mutex_sleep, "mutex"},
                                                         {mutex_spin, "mutex"},
                                                         {real_time, "rt-mutex"},
                                                         {real_time | writing, "rt-rwlock"}};
  for (const auto& [flags, kind] : kinds) {
    Story story;
    cast(story);
    story.add(10, 0, LockBegin{pipe_lock, flags}).add(15, 0, LockEnd{pipe_lock});
    const lock::LockResult result = analyse(story);
    CHECK(rows_of(result) == Lines{"0xa0 " + kind + " 1x 5"});
    CHECK(result.rows[0].spinning == ((flags & spin) != 0 ? 5_us : 0_us));
  }
}

TEST_CASE("a filter that matches nothing is told from a lack of contention", "[lock]") {
  const auto notes = [](const lock::Settings& settings, bool contended) {
    Story story;
    cast(story);
    story.begin(0);
    if (contended) story.add(10, 0, LockBegin{pipe_lock, spin}).add(15, 0, LockEnd{pipe_lock});
    story.end(20);
    return lock::lock_report(analyse(story, settings), story.catalog, {}).notes;
  };
  const Lines unmatched{"The filter matched nothing: run without -L, -Y and -S to see every lock."};
  CHECK(notes({.locks = {"nope"}}, true) == unmatched);
  CHECK(notes({.kinds = {lock::parse_kind_filter("mutex")}}, true) == unmatched);
  CHECK(notes({.locks = {"0xa0"}}, true).empty());
  CHECK(notes({.locks = {"nope"}}, false) == Lines{"No contention to report."});
}

TEST_CASE("without wakeups, the time on the run queue is not known", "[lock]") {
  Story story;
  cast(story);
  story.info.features.remove(Feature::wakeups);
  story.add(10, 0, LockBegin{pipe_lock, mutex_sleep}).add(15, 0, LockEnd{pipe_lock});
  const Report report =
      lock::lock_report(analyse(story), story.catalog, {.fields = {lock::Field::wait_queued}});
  const Table& table = report.tables.at(0);
  REQUIRE(table.columns.at(3).key == "wait_queued_ns");
  CHECK(table.rows.at(0).cells.at(3).display() == "-");
}

TEST_CASE("a mutex's several begins are one wait, with spinning apart from sleeping", "[lock]") {
  Story story;
  cast(story);
  story.add(10, 0, LockBegin{pipe_lock, mutex_spin})
      .with_stack(in_pipe_write)
      .add(13, 0, LockBegin{pipe_lock, mutex_sleep});
  story.add(50, 0, LockBegin{pipe_lock, mutex_spin}).add(52, 0, LockEnd{pipe_lock});
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"pipe lock mutex 1x 42"});
  CHECK(result.rows[0].spinning == 5_us);
  CHECK(parties_of(result.rows[0].waiters) == Lines{"waiter pipe_write 42"});
  CHECK(warnings_of(result).empty());
}

TEST_CASE("a wait inside another is not counted twice", "[lock]") {
  Story story;
  cast(story);
  story.add(10, 0, LockBegin{pipe_lock, mutex_spin});
  SECTION("an interrupt's spinlock") {
    story.add(20, 0, LockBegin{other_lock, spin})
        .in_interrupt()
        .add(27, 0, LockEnd{other_lock})
        .in_interrupt();
  }
  SECTION("the mutex's own spinlock") {
    story.add(20, 0, LockBegin{other_lock, spin}).add(27, 0, LockEnd{other_lock});
  }
  story.add(40, 0, LockEnd{pipe_lock});
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"0xa0 mutex 1x 23", "0xb0 spinlock 1x 7"});
  CHECK(result.rows[0].spinning == 23_us);
}

TEST_CASE("a semaphore shares its address with the spinlock inside it", "[lock]") {
  Story story;
  cast(story);
  story.add(10, 0, LockBegin{pipe_lock, 0}).add(30, 0, LockBegin{pipe_lock, spin});
  story.add(32, 0, LockEnd{pipe_lock}).add(35, 0, LockEnd{pipe_lock});
  CHECK(rows_of(analyse(story)) == Lines{"0xa0 semaphore 1x 23", "0xa0 spinlock 1x 2"});
}

TEST_CASE("an interrupt may wait for the same lock as the thread that it landed on", "[lock]") {
  Story story;
  cast(story);
  story.add(10, 0, LockBegin{pipe_lock, spin}).add(12, 0, LockBegin{pipe_lock, spin}).in_interrupt();
  story.add(15, 0, LockEnd{pipe_lock}).in_interrupt().add(20, 0, LockEnd{pipe_lock});
  CHECK(rows_of(analyse(story)) == Lines{"0xa0 spinlock 2x 10"});
}

TEST_CASE("the idle tasks of two CPUs are two waiters", "[lock]") {
  Story story;
  story.add(10, 0, LockBegin{pipe_lock, spin}).add(11, 1, LockBegin{pipe_lock, spin});
  story.add(14, 0, LockEnd{pipe_lock}).add(19, 1, LockEnd{pipe_lock});
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"0xa0 spinlock 2x 12"});
  CHECK(parties_of(result.rows[0].waiters) == Lines{"[idle task] - 12"});
}

TEST_CASE("a failed wait is contended but not acquired", "[lock]") {
  Story story;
  cast(story);
  story.add(10, 0, LockBegin{pipe_lock, reading}).add(30, 0, LockEnd{pipe_lock, -4});
  const lock::LockRow row = analyse(story).rows.at(0);
  CHECK(row.figure(lock::Field::contended) == 1);
  CHECK(row.figure(lock::Field::acquired) == 0);
}

TEST_CASE("unmatched lock events are counted, and add no time", "[lock]") {
  Story story;
  cast(story);
  story.begin(0).add(5, 0, LockEnd{other_lock});
  story.add(10, 0, LockBegin{pipe_lock, writing})
      .add(100, 0, LockBegin{pipe_lock, writing})
      .add(104, 0, LockEnd{pipe_lock});
  story.add(110, 1, LockBegin{other_lock, spin}).end(900);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"0xa0 rwsem 1x 4"});
  CHECK(warnings_of(result) == Lines{"unmatched_lock_begins 2", "unmatched_lock_ends 1"});
}

TEST_CASE("a spinlock wait cannot span a switch", "[lock]") {
  Story story;
  cast(story);
  story.add(10, 0, LockBegin{pipe_lock, spin})
      .run(20, 0, 0)
      .wake(500, 1, 1, 0)
      .run(510, 0, 1)
      .add(520, 0, LockEnd{pipe_lock});
  const lock::LockResult result = analyse(story);
  CHECK(result.rows.empty());
  CHECK(warnings_of(result) == Lines{"unmatched_lock_begins 1", "unmatched_lock_ends 1"});
}

TEST_CASE("no lock wait crosses lost events", "[lock]") {
  Story story;
  cast(story);
  story.begin(0).add(10, 0, LockBegin{pipe_lock, writing}).add(11, 1, LockBegin{other_lock, spin});
  story.add(20, 2, Lost{{20_us, 30_us}, 5}).add(40, 0, LockEnd{pipe_lock}).add(41, 1, LockEnd{other_lock});
  story.add(50, 0, LockBegin{pipe_lock, writing}).add(53, 0, LockEnd{pipe_lock}).end(60);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"0xb0 spinlock 1x 30", "0xa0 rwsem 1x 3"});
  CHECK(warnings_of(result) == Lines{"lock_waits_in_holes 1"});
}

TEST_CASE("a lock wait counts for its part inside the window", "[lock]") {
  Story story;
  cast(story);
  story.add(2, 1, LockBegin{other_lock, spin}).add(4, 1, LockEnd{other_lock});
  story.add(5, 0, LockBegin{pipe_lock, mutex_spin}).begin(10).add(12, 0, LockBegin{pipe_lock, mutex_sleep});
  story.add(30, 0, LockEnd{pipe_lock}).end(40);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"0xa0 mutex 1x 20"});
  CHECK(result.rows[0].spinning == 2_us);
}

TEST_CASE("a thread still asleep on a kernel lock at the end is open-ended", "[lock]") {
  Story story;
  cast(story);
  story.begin(0).add(10, 0, LockBegin{pipe_lock, mutex_sleep}).with_stack(in_pipe_write);
  story.run(12, 0, 0, TaskState::uninterruptible).end(100);
  const lock::LockResult result = analyse(story);
  CHECK(rows_of(result) == Lines{"pipe lock mutex 0x 90"});
  CHECK(result.rows[0].open_ended == 1);
  CHECK(result.rows[0].longest() == 90_us);
  CHECK(!result.rows[0].figure(lock::Field::wait_p99));
}

TEST_CASE("the holder of a sleeping lock", "[lock]") {
  Story story;
  cast(story);
  story.begin(0)
      .add(10, 0, LockBegin{pipe_lock, mutex_sleep})
      .with_stack(in_pipe_write)
      .run(12, 0, 0, TaskState::uninterruptible);
  const auto wake_and_move = [&] {
    story.wake(81, 1, 1, 3)
        .with_stack("pipe_read_[k];__mutex_unlock_slowpath_[k];wake_up_q_[k];try_to_wake_up_[k]");
    story.run(88, 3, 1).add(90, 3, LockEnd{pipe_lock}).end(100);
    return analyse(story).rows.at(0);
  };
  SECTION("is inferred from the waker, though the wait ends on another CPU") {
    const lock::LockRow row = wake_and_move();
    CHECK(parties_of(row.holders) == Lines{"holder pipe_read 80?"});
    CHECK(row.queued == 7_us);
  }
  SECTION("is known where the kernel traces releases, and each has its share") {
    story.add(70, 2, LockRelease{pipe_lock}).with_stack("splice_[k];mutex_unlock_[k]");
    story.add(75, 2, LockRelease{other_lock}).add(80, 1, LockRelease{pipe_lock});
    CHECK(parties_of(wake_and_move().holders) == Lines{"third splice 60", "holder pipe_read 20"});
  }
}

TEST_CASE("a thread that releases twice during one wait has caused one wait", "[lock]") {
  Story story;
  cast(story);
  story.add(10, 0, LockBegin{pipe_lock, mutex_spin})
      .add(20, 1, LockRelease{pipe_lock})
      .with_stack("first_[k]");
  story.add(25, 2, LockRelease{pipe_lock}).add(40, 1, LockRelease{pipe_lock}).with_stack("second_[k]");
  story.add(42, 0, LockEnd{pipe_lock});
  CHECK(rows_of(analyse(story, {.view = lock::View::holder})) ==
        Lines{"holder mutex 1x 27", "third mutex 1x 5"});
}

TEST_CASE("a kernel lock is named by its symbol, else by its caller", "[lock]") {
  Story story;
  cast(story);
  story.add(10, 0, LockBegin{0x10, spin | reading, story.catalog.intern("tasklist_lock")})
      .add(19, 0, LockEnd{0x10});
  story.add(20, 0, LockBegin{0x20, writing})
      .with_stack("mmap;vm_mmap_pgoff_[k];down_write_killable_[k];rwsem_down_write_slowpath_[k]");
  story.add(28, 0, LockEnd{0x20})
      .add(30, 0, LockBegin{0x20, reading})
      .with_stack("odd_driver_[k];down_read_[k]")
      .add(60, 0, LockEnd{0x20});
  story.add(70, 0, LockBegin{0x30, spin})
      .with_stack("odd_driver_[k];_raw_spin_lock_irq_[k];native_queued_spin_lock_slowpath_[k]");
  story.add(72, 0, LockEnd{0x30});
  CHECK(rows_of(analyse(story)) ==
        Lines{"mmap_lock rwsem 2x 38", "tasklist_lock rwlock 1x 9", "[kernel] in odd_driver spinlock 1x 2"});
}

TEST_CASE("a rationed lock event borrows its lock's last stack, and says so", "[lock]") {
  Story story;
  cast(story);
  story.add(10, 0, LockBegin{pipe_lock, mutex_spin}).with_stack(in_pipe_write).last().rationed = true;
  story.add(14, 0, LockEnd{pipe_lock}).add(20, 0, LockBegin{pipe_lock, mutex_spin}).last().rationed = true;
  story.add(26, 0, LockEnd{pipe_lock});
  const lock::LockResult result = analyse(story, {.view = lock::View::caller});
  CHECK(rows_of(result) == Lines{"pipe_write mutex 2x 10"});
  CHECK(result.rows[0].estimated == 6_us);
}

TEST_CASE("a trace that lacks events says which", "[lock]") {
  Story story;
  cast(story);
  lock::LockAnalysis analysis(story.timeline(), {});
  story.begin(0).run(10, 0, 0, TaskState::uninterruptible);
  SECTION("without lock events, sleeps show by their stacks") {
    story.with_stack(
        "shmem_file_write_iter_[k];down_write_[k];rwsem_down_write_slowpath_[k];schedule_[k];__schedule_[k]");
    story.wake(40, 1, 1, 0).run(45, 0, 1).end(50).play({&analysis});
    const lock::LockResult result = analysis.result();
    CHECK(rows_of(result) == Lines{"inode lock rwsem 1x 35"});
    CHECK(!result.rows[0].address);
    CHECK(warnings_of(result) == Lines{"no_kernel_lock_events 0"});
  }
  SECTION("without stacks either, there is no report") {
    story.end(50).play({&analysis});
    CHECK_THROWS_AS(analysis.result(), Error);
  }
}

/// Well-formed waits, nested at random, on one CPU. Returns the time that the outermost ones cover.
Nanos add_random_waits(Story& story, std::mt19937& random, Cpu cpu, std::uint64_t& count) {
  const auto pick = [&](std::uint32_t below) { return static_cast<std::uint32_t>(random() % below); };
  Nanos covered;
  std::int64_t now = 1;
  for (int i = 0; i < 40; ++i, ++count) {
    const std::int64_t start = now += pick(9);
    const std::uint64_t address = 0x100 + 0x10 * pick(3);
    story.add(start, cpu, LockBegin{address, mutex_spin});
    for (std::uint32_t steps = pick(5); steps > 0; --steps) {
      if (pick(2) == 0) {
        story.add(now += pick(9), cpu, LockBegin{address, mutex_sleep + pick(2)});
        continue;
      }
      story.add(now += pick(9), cpu, LockBegin{other_lock, spin}).in_interrupt();
      story.add(now += pick(9), cpu, LockEnd{other_lock}).in_interrupt();
      ++count;
    }
    story.add(now += pick(9), cpu, LockEnd{address});
    covered += 1_us * (now - start);
    story.add(now += pick(3), cpu, LockRelease{address});
  }
  return covered;
}

TEST_CASE("every view adds up to the time spent waiting, and damage invents no wait", "[lock]") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    Story story;
    cast(story);
    story.begin(0);
    std::uint64_t count = 0;
    Nanos covered;
    for (Cpu cpu = 0; cpu < 3; ++cpu) covered += add_random_waits(story, random, cpu, count);
    const bool damaged = seed >= 36;
    if (damaged)
      std::erase_if(story.events, [&](const Event& event) { return is_traced(event) && random() % 10 == 0; });
    story.end(5000);

    const auto view = static_cast<lock::View>(seed % 6);
    Nanos total;
    std::uint64_t contended = 0;
    for (const lock::LockRow& row : analyse(story, {.view = view}).rows) {
      Nanos waiters;
      Nanos holders;
      for (const lock::Party& party : row.waiters) waiters += party.time;
      for (const lock::Party& party : row.holders) holders += party.time;
      CHECK((waiters == row.total && holders <= row.total && row.spinning <= row.total));
      total += row.total;
      contended += row.waits.count();
    }
    CHECK((damaged ? total <= 5000_us * 3 : total == covered));
    if (view != lock::View::holder) CHECK((damaged ? contended < count : contended == count));
  }
}

}  // namespace
}  // namespace tsuite::test
