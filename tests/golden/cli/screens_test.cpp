// The everyday reports, as a newcomer meets them.
#include <fmt/core.h>

#include "tests/golden/page/ledger.hpp"
#include "tests/golden/sched/stories.hpp"
#include "tests/support/live.hpp"
#include "tests/support/tmux.hpp"

namespace tsuite::test {
namespace {

constexpr std::string_view in_mutex = "serve;post_entry;pthread_mutex_lock;futex_wait_[k];schedule_[k]";
constexpr std::string_view in_poll = "watch;poll;do_sys_poll_[k];schedule_[k]";

/// For a second, a watcher sleeps in poll. Two workers each wait 100 ms for a mutex, and then 1 ms for a CPU.
void tell_pool(Story& story) {
  story.info.features.add(Feature::switch_stacks);
  story.thread(1, "watcher", 1).thread(2, "worker-1", 1).thread(3, "worker-2", 1).thread(4, "flusher", 1);
  story.place(0, 1).place(1, 2).place(2, 3).place(3, 4).begin(0).run(0, 0, 0).with_stack(in_poll);
  story.run(1000, 1, 0).with_stack(in_mutex).run(1000, 2, 0).with_stack(in_mutex);
  story.wake(101'000, 3, 2, 1).wake(101'000, 3, 3, 2).run(102'000, 1, 2).run(102'000, 2, 3);
  story.end(1'000'000);
}

/// In a second, each of two CPUs spins once for a lock of its own.
void tell_spinlocks(Story& story, std::int64_t spin_us) {
  constexpr std::uint32_t spin = 1;
  story.info.features.add(Feature::kernel_locks);
  story.thread(1, "one").thread(2, "two").place(0, 1).place(1, 2).begin(0);
  for (const Cpu cpu : {Cpu{0}, Cpu{1}}) {
    const std::uint64_t address = 0xa000U + 0x1000U * cpu;
    story.add(10, cpu, LockBegin{address, spin, story.catalog.intern("runqueues")})
        .with_stack("try_to_wake_up_[k];_raw_spin_lock_[k]")
        .add(10 + spin_us, cpu, LockEnd{address});
  }
  story.end(1'000'000);
}

std::string on_terminal(const Story& story, const std::string& arguments, std::string_view last_words) {
  const LedgerFile file(story);
  const Tmux tmux;
  REQUIRE(tmux.shows("ready$"));
  tmux.type(fmt::format("clear; {} {} -i {}", tsuite_program(), arguments, file.path()));
  REQUIRE(tmux.shows(last_words));
  return tmux.screen();
}

TEST_CASE("lock report sums trivial locks in a line, and says when that is all", "[screens]") {
  Story story;
  tell_spinlocks(story, 5);
  CHECK(printed(run_on(story, {"lock", "report"})) ==
        "\nNothing is contended enough to matter: 2 waits of 10.0 us in all, in 1 row (-E 1 shows all).\n");
  CHECK(contains(run_on(story, {"lock", "report", "-E", "1"}).out, "spinlock"));
  CHECK(contains(run_on(story, {"lock", "report", "-Y", "spinlock"}).out, "spinlock"));
}

TEST_CASE("each CPU's lock of one name shares a row of the table, but not of JSON", "[screens]") {
  Story story;
  tell_spinlocks(story, 2000);
  const std::string table = run_on(story, {"lock", "report"}).out;
  CHECK(contains(table, " x2  spinlock          2     4.00 ms"));
  CHECK_FALSE(contains(table, "matter"));
  CHECK_FALSE(contains(run_on(story, {"lock", "report", "-l"}).out, " x2"));
  CHECK(run_on(story, {"lock", "report", "--format", "json"}).json()["locks"].items().size() == 2);
}

TEST_CASE("offcpu's -E counts folded lines, and its table puts idle waits last", "[screens]") {
  Story story;
  tell_pool(story);
  CHECK(printed(run_on(story, {"offcpu", "-U", "-E", "2"})) == R"(
watcher;watch;poll 1000000
worker-1;serve;post_entry;pthread_mutex_lock 100000
)");
  const std::string table = run_on(story, {"offcpu", "--format", "table"}).out;
  CHECK(table.find("worker-2") < table.find("watcher"));
  CHECK(run_on(story, {"offcpu", "--format", "json"}).json()["stacks"].items().at(0)["comm"].dump() ==
        R"("watcher")");
}

TEST_CASE("on a terminal offcpu gives a summary, and sched map one screen", "[screens]") {
  if (!have_program("tmux")) return;
  Story story;
  tell_pool(story);
  const std::string summary = on_terminal(story, "offcpu", "For whole stacks");
  INFO(summary);
  CHECK(contains(summary, R"(Off-CPU time
  TOTAL  SHARE  THREADS    REASON     CALL SITE
 200 ms  16.6%  worker x2  user-lock  post_entry < serve
2.00 ms   0.2%  worker x2  runnable

Waits that are often for work, and no hold-up (tsuite why can tell)
 TOTAL  SHARE  THREADS  REASON  CALL SITE
1.00 s  83.2%  watcher  poll    poll < watch
)"));
  CHECK_FALSE(contains(on_terminal(story, "offcpu -f", "watcher;watch;poll"), "CALL SITE"));
  CHECK_FALSE(contains(on_terminal(story, "sched map", "add --switches"), " secs"));
  CHECK_FALSE(contains(on_terminal(story, "sched map --switches", " secs"), "a column is"));
}

TEST_CASE("the picture of why folds pools and leaves idle threads out, and folded text does not",
          "[screens]") {
  Story story;
  tell_pool(story);
  const std::string picture = run_on(story, {"why", "--format", "svg"}).out;
  CHECK(contains(picture, "<title>worker* (2.00 s, "));
  CHECK(contains(picture, "left out: 1 idle thread"));
  CHECK_FALSE(contains(picture, "watcher"));
  const std::string whole = run_on(story, {"why", "--format", "svg", "--idle", "--no-fold"}).out;
  const std::string folded = run_on(story, {"why", "--format", "folded"}).out;
  for (const std::string name : {"watcher", "worker-2"}) {
    CHECK(contains(whole, "<title>" + name + " (1.00 s, "));
    CHECK(contains(folded, name + ";"));
  }
}

}  // namespace
}  // namespace tsuite::test
