#include <fmt/core.h>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/story.hpp"
#include "why/path/critical_path.hpp"
#include "why/path/render.hpp"
#include "why/path/short_command.hpp"

namespace tsuite::why {
namespace {

using test::Story;

/// "1 running 0-10, 2 sleep 10-20", in microseconds, with each step's command if it has one.
std::string told(const PathLog& log, const std::vector<PathStep>& steps) {
  std::vector<std::string> parts;
  for (const PathStep& step : steps) {
    const std::string_view command = log.timeline().catalog().name(step.command);
    parts.push_back(fmt::format("{} {} {}-{}{}{}", step.thread != nullptr ? raw(step.thread->tid) : 0,
                                activity_name(log.places()[step.place].doing), step.span.begin.count() / 1000,
                                step.span.end.count() / 1000, command.empty() ? "" : " ", command));
  }
  return join(parts, ", ");
}

std::string path_of(Story& story) {
  PathLog log(story.timeline());
  story.play({&log});
  return told(log, critical_path(log));
}

void spawn(Story& story, std::int64_t us, Cpu cpu, int child, Cpu target) {
  story.add(us, cpu, Fork{.child = Tid{child}, .kind = Fork::Kind::process});
  story.add(us, cpu, Wakeup{.wakee = Tid{child}, .target = target, .phase = Wakeup::Phase::created});
}

void name_command(Story& story, std::int64_t us, int tid, std::string_view line) {
  story.add(us, no_cpu, CommandLine{story.catalog.intern(line)}).last().tid = Tid{tid};
}

/// make starts a long job and a short one, which wakes it first.
void build(Story& story, bool with_lines) {
  story.scope.target.pids = {LocalTid{1}};
  story.thread(1, "make").begin(0).run(0, 0, 1);
  if (with_lines) name_command(story, 0, 1, "make -j2");
  spawn(story, 10, 0, 2, 1);
  story.run(12, 1, 2).add(15, 1, Exec{Tid{2}, story.catalog.intern("/bin/cc")});
  if (with_lines) name_command(story, 18, 2, "cc big.c");
  spawn(story, 20, 0, 3, 0);
  story.run(25, 0, 3).with_stack("main;do_wait_[k]");
  story.wake(90, 0, 1).run(90, 0, 1, TaskState::dead).run(92, 0, 0).with_stack("main;do_wait_[k]");
  story.wake(100, 1, 1, 0).run(101, 1, 0, TaskState::dead).run(102, 0, 1);
  story.run(110, 0, 0, TaskState::dead).end(120);
}

/// Threads 1 and 2 hand a CPU to each other every 10 us.
void take_turns(Story& story, int turns) {
  story.thread(1, "ping").thread(2, "pong").begin(0).run(0, 0, 1);
  for (int turn = 1; turn <= turns; ++turn)
    story.wake(turn * 10, 0, 1 + turn % 2).run(turn * 10, 0, 1 + turn % 2);
}

TEST_CASE("The path goes through the last child to end, from its birth", "[why][path]") {
  Story story;
  build(story, true);
  CHECK(path_of(story) ==
        "1 running 0-10 make -j2, 2 runnable 10-12 make -j2, 2 running 12-15 make -j2, "
        "2 running 15-100 cc big.c, 1 runnable 100-102 make -j2, 1 running 102-110 make -j2");
}

TEST_CASE("Without command lines, the path has the paths of execs", "[why][path]") {
  Story story;
  build(story, false);
  CHECK(test::contains(path_of(story), "2 running 12-15, 2 running 15-100 /bin/cc, 1 runnable 100-102,"));
}

TEST_CASE("A window's path is cut to it", "[why][path]") {
  Story story;
  story.scope.time = {30_us, 101_us};
  build(story, true);
  CHECK(path_of(story) == "2 running 30-100 cc big.c, 1 runnable 100-101 make -j2");
}

TEST_CASE("A thread outside the target is on the path only while it is waited for", "[why][path]") {
  Story story;
  story.scope.target.pids = {LocalTid{1}};
  story.thread(1, "client").thread(2, "server").begin(0).run(0, 0, 1).run(0, 1, 2);
  story.run(50, 0, 0).run(60, 1, 0).with_stack("serve;do_nanosleep_[k]");
  story.wake(70, 1, 2).in_interrupt().run(70, 1, 2).wake(80, 1, 1, 0).run(80, 0, 1).end(100);
  CHECK(path_of(story) ==
        "1 running 0-50, 2 running 50-60, 2 sleep 60-70, 2 running 70-80, 1 running 80-100");
}

TEST_CASE("A brush with a lock does not hand the past to its holder", "[why][path]") {
  Story story;
  story.thread(1, "main").thread(2, "ticker", 1).begin(0).run(0, 0, 1).run(0, 1, 2).run(1, 1, 0);
  story.wake(900, 1, 2).in_interrupt().run(900, 1, 2);
  story.run(905, 0, 0).with_stack("work;pthread_mutex_lock;futex_wait_[k]");
  story.wake(910, 1, 1, 0).run(910, 0, 1).run(915, 1, 0).end(1000);
  CHECK(path_of(story) == "1 running 0-905, 2 running 905-910, 1 running 910-1000");
}

TEST_CASE("A child's time is its main thread's, though an idle helper dies last", "[why][path]") {
  Story story;
  story.scope.target.pids = {LocalTid{1}};
  story.thread(1, "make").thread(2, "cc").thread(3, "helper", 2).begin(0);
  story.run(0, 0, 1).run(0, 1, 2).run(0, 2, 3).run(1, 0, 0).with_stack("main;do_wait_[k]");
  story.run(1, 2, 0).with_stack("idle;pthread_cond_wait;futex_wait_[k]");
  story.wake(90, 1, 3, 2).with_stack("exit;do_group_exit_[k];zap_other_threads_[k]").run(90, 2, 3);
  story.wake(95, 2, 1, 0).run(95, 0, 1).end(100);
  CHECK(path_of(story) == "1 running 0-1, 2 running 1-90, 3 running 90-95, 1 running 95-100");
}

TEST_CASE("A wait on a disk stays the waiter's, whoever passes the news on", "[why][path]") {
  Story story;
  story.thread(1, "main").thread(2, "kworker").begin(0).run(0, 0, 1).run(0, 1, 2).run(1, 1, 0);
  story.run(10, 0, 0, TaskState::uninterruptible).with_stack("save;vfs_fsync_[k]");
  story.wake(80, 1, 2).in_interrupt().run(80, 1, 2).wake(85, 1, 1, 0).run(85, 0, 1).run(86, 1, 0).end(100);
  CHECK(path_of(story) == "1 running 0-10, 1 disk 10-85, 1 running 85-100");
}

TEST_CASE("A log that is full drops its shortest waits, and the path says so", "[why][path]") {
  Story story;
  take_turns(story, 1000);
  story.run(10'005, 0, 0).with_stack("rest;do_nanosleep_[k]");
  story.wake(20'000, 0, 1).in_interrupt().run(20'000, 0, 1).end(20'010);
  PathLog log(story.timeline(), 100);
  story.play({&log});
  CHECK(log.size() < 100);
  const std::vector<PathStep> steps = critical_path(log);
  CHECK(told(log, steps).ends_with(" 0-10005, 1 sleep 10005-20000, 1 running 20000-20010"));
  CHECK(steps.front().estimated);
  CHECK_FALSE(steps.back().estimated);
}

TEST_CASE("Tiny steps are merged without gaps, and share a row of the screen", "[why][path]") {
  Story story;
  take_turns(story, 1000);
  story.end(20'000);
  PathLog log(story.timeline());
  story.play({&log});
  const std::vector<PathStep> steps = critical_path(log);
  REQUIRE(steps.size() == 1001);
  const std::vector<PathStep> fewer = coarsened(steps, 20);
  REQUIRE(fewer.size() == 11);
  for (std::size_t index = 0; index < fewer.size(); ++index) {
    CHECK(fewer[index].span.begin == (index == 0 ? 0_ns : fewer[index - 1].span.end));
    CHECK(fewer[index].estimated == (index < 10));
  }
  Report report;
  add_critical_path(report, log, Format::table);
  REQUIRE(report.tables.at(0).rows.size() == 2);
  CHECK(test::contains(render_table(report.tables[0], {}), "short steps: 50% ping (1), 50% pong (2)"));
}

TEST_CASE("A shortened command keeps its files", "[why][path]") {
  CHECK(short_command("/usr/bin/gcc -O2 -c big.c", 45) == "gcc -O2 -c big.c");
  CHECK(
      short_command("/usr/lib/gcc/12/cc1 -quiet -imultiarch x86_64-linux-gnu /src/app/big.c -dumpbase big.c "
                    "-dumpbase-ext .c -O2 -o /tmp/ccAbc.s",
                    45) == "cc1 .. big.c ..");
  CHECK(short_command(
            "ld -plugin /usr/lib/gcc/liblto_plugin.so --build-id -o prog /usr/lib/crti.o a.o b.o -lc", 45) ==
        "ld .. -o prog .. a.o b.o ..");
  CHECK(short_command("python3 -c import time; time.sleep(100000)", 30) == "python3 -c import time; ..");
  CHECK(short_command("a\x1b[2J", 45) == "a\\x1b[2J");
  CHECK(display_width(short_command(std::string(500, 'x'), 45)) == 45);
  CHECK(short_command("  ", 45).empty());
}

}  // namespace
}  // namespace tsuite::why
