// --interval on why, lock report and offcpu.
#include "tests/golden/periods/contention.hpp"
#include "tests/golden/sched/stories.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/monitoring.hpp"

namespace tsuite::test {
namespace {

/// Three periods of 100 ms. The second stall lies across the first boundary, and the last period has none.
struct TwoStalls : Contention {
  TwoStalls() {
    stall(10, 40);
    stall(80, 150);
    end(at(300));
  }
};

std::vector<Json> periods_of(const Story& story, std::vector<std::string> words) {
  words.insert(words.end(), {"--interval", "100ms", "--format", "json"});
  const Outcome outcome = run_on(story, words);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return json_lines(outcome.out);
}

/// The sum of a field over each period's rows, in milliseconds.
std::vector<std::int64_t> sums(const std::vector<Json>& periods, const char* list, const char* field) {
  std::vector<std::int64_t> all;
  for (const Json& period : periods) {
    std::int64_t& sum = all.emplace_back(0);
    for (const Json& row : period[list].items()) sum += row[field].integer() / 1'000'000;
  }
  return all;
}

TEST_CASE("Each period has its own part of the waits, on a line of JSON", "[interval]") {
  const TwoStalls story;
  const std::vector<std::int64_t> expected{50, 50, 0};
  const std::vector<Json> why = periods_of(story, {"why"});
  CHECK(sums(why, "findings", "ns") == expected);
  CHECK(why.at(1)["period"].dump() == R"({"begin_ns":1100000000,"end_ns":1200000000})");
  CHECK(why.at(1)["findings"].items().at(0)["culprit"]["comm"].text() == "rotator");
  CHECK(sums(periods_of(story, {"lock", "report"}), "locks", "wait_total_ns") == expected);
  CHECK(sums(periods_of(story, {"offcpu"}), "stacks", "ns") == expected);
}

TEST_CASE("A deadlock is in every period until it ends, though its locks were read once", "[interval]") {
  Contention story;
  for (const int tid : {1, 2}) story.wants(tid, tid, tid == 1 ? "left" : "right", 0x100U << tid);
  for (const int tid : {1, 2})
    story.add(Contention::at(30), no_cpu, LockOwner{1030_ms, Tid{3 - tid}}).last().tid = Tid{tid};
  story.wake(Contention::at(210), 0, 1).in_interrupt().run(Contention::at(210), 0, 1);
  story.wants(220, 1, "left", 0x200);
  story.end(Contention::at(400));
  std::string deadlocked;
  for (const Json& period : periods_of(story, {"why"}))
    deadlocked += contains(period["findings"].dump(), R"("kind":"deadlock")") ? 'y' : 'n';
  CHECK(deadlocked == "yynn");
}

TEST_CASE("Threads that die leave with their period", "[interval]") {
  Story story;
  story.thread(1, "parent").run(0, 0, 1).run(0, 1, 0).begin(0);
  for (int child = 0; child < 30; ++child) {
    const int tid = 100 + child;
    const std::int64_t born = 10'000 * child + 1000;
    story.add(born, 0, Fork{Tid{tid}, story.catalog.intern("parent"), Fork::Kind::process});
    story.add(born, 0, Wakeup{.wakee = Tid{tid}, .target = 1, .phase = Wakeup::Phase::created});
    story.run(born, 1, tid).run(born + 2000, 1, 0, TaskState::dead);
  }
  const std::vector<Json> periods = periods_of(story.end(300'000), {"why"});
  CHECK(sums(periods, "threads", "running_ns") == std::vector<std::int64_t>(3, 120));
  for (const Json& period : periods) CHECK(period["threads"].items().size() == 11);
}

TEST_CASE("Tables, CSV and folded stacks say which period they are of", "[interval]") {
  const TwoStalls story;
  CHECK(printed(run_on(story, {"offcpu", "--interval", "100ms"})) == R"(
1.100000;server;main;serve;pthread_mutex_lock;futex_wait_[k] 50000
1.200000;server;main;serve;pthread_mutex_lock;futex_wait_[k] 50000
)");
  CHECK(contains(run_on(story, {"why", "--interval", "100ms"}).out, "\nFrom 1.100000 to 1.200000\n"));
  const std::string csv = run_on(story, {"lock", "report", "--interval", "100ms", "--format", "csv"}).out;
  CHECK(csv.starts_with("period_end_ns,"));
  CHECK(contains(csv, "\n1200000000,log_mutex,"));
  CHECK(std::ranges::count(csv, '\n') == 3);
}

TEST_CASE("--interval is refused with what is of a whole run", "[interval]") {
  const TwoStalls story;
  CHECK(run_on(story, {"offcpu", "--interval", "1s", "--format", "svg"}).status == 2);
  CHECK(run_on(story, {"why", "--interval", "1s", "--critical-path"}).status == 2);
  CHECK(run_on(story, {"lock", "report", "--interval", "0"}).status == 2);
}

}  // namespace
}  // namespace tsuite::test
