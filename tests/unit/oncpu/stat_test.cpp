#include <linux/perf_event.h>

#include "common/base/error.hpp"
#include "oncpu/stat/delay_ledger.hpp"
#include "oncpu/stat/stat_report.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::oncpu {
namespace {

Count count(std::string_view name, const std::vector<Reading>& readings) {
  return add_up(find_counter(name), readings);
}

TEST_CASE("counters go by perf's names", "[oncpu]") {
  CHECK(find_counter("cs").name == "context-switches");
  CHECK(find_counter("cpu-cycles").type == PERF_TYPE_HARDWARE);
  CHECK(find_counter("r01c2").config == 0x1c2);
  CHECK(find_counter("LLC-store-misses").config ==
        (PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_OP_WRITE << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16));
  for (const char* name : {"", "r", "rz", "cycle", "cycles:z"})
    CHECK_THROWS_AS(find_counter(name), UsageError);
}

TEST_CASE("a multiplexed count is scaled to the time for which it was enabled", "[oncpu]") {
  const Count whole = count("cycles", {{500, 100, 100}, {7, 3, 3}});
  CHECK(whole.value == 507);
  CHECK_FALSE(whole.scaled);

  const Count quarter = count("cycles", {{500, 100, 25}});
  CHECK(quarter.value == 2000);
  CHECK(quarter.raw == 500);
  CHECK(quarter.scaled);
  CHECK(quarter.coverage == 0.25);

  // Each thread is scaled by its own share, and one that never had a counter by the others' rate.
  CHECK(count("cycles", {{1000, 100, 100}, {10, 100, 10}}).value == 1100);
  CHECK(count("cycles", {{1000, 100, 50}, {0, 50, 0}}).value == 3000);
  // An hour at 4 GHz: the product of the count and the time passes 64 bits.
  CHECK(count("cycles", {{7'200'000'000'000, 3'600'000'000'000, 1'800'000'000'000}}).value ==
        14'400'000'000'000);
}

TEST_CASE("a counter that never ran has no count, but a thread that never ran counts 0", "[oncpu]") {
  CHECK(count("cycles", {{0, 100, 0}}).status == Count::Status::not_counted);
  CHECK(count("cycles", {{0, 0, 0}}).status == Count::Status::counted);
}

TEST_CASE("stat marks estimates, and never prints 0 for what it could not count", "[oncpu]") {
  Statistics statistics{.subject = "make", .elapsed = 2_s, .delay = {QueueDelay::Quality::exact, 250_ms}};
  statistics.counts = {count("task-clock", {{1'000'000'000, 1, 1}}),
                       count("cs", {{3000, 1, 1}}),
                       count("cycles", {{1'500'000'000, 2, 1}}),
                       count("instructions", {{4'500'000'000, 1, 1}}),
                       count("branches", {{1000, 1, 1}}),
                       count("branch-misses", {{25, 1, 1}}),
                       count("cache-references", {{0, 1, 0}}),
                       {find_counter("cache-misses"), Count::Status::not_supported}};
  const Report report = stat_report(statistics);
  CHECK(render_table(report.tables.at(0), {}) == R"(Counts for make
COUNTER                    VALUE  MEANING
elapsed                   2.00 s
run-queue-delay           250 ms  20.0% of the time that it wanted a CPU
task-clock                1.00 s  0.50 CPUs
context-switches           3,000  1.50 K a second
cycles            ~3,000,000,000  3.00 GHz, scaled from 50.0% of the time
instructions       4,500,000,000  1.50 a cycle (IPC)
branches                   1,000  500.0 a second
branch-misses                 25  2.5% of branches
cache-references     not counted
cache-misses       not supported
)");
  CHECK(report.json["ipc"].number() == 1.5);
  CHECK(report.json["counters"].items().at(2)["scaled"].boolean());
  CHECK(report.json["counters"].items().at(6)["value"].is_null());
  CHECK(report.json["counters"].items().at(7)["value"].is_null());

  statistics.delay.quality = QueueDelay::Quality::at_least;
  CHECK(stat_report(statistics).json["run_queue_delay_ns"].is_null());
  CHECK(stat_report(statistics).json["run_queue_delay_at_least_ns"].integer() == 250'000'000);
}

LiveThread live(int tid, Nanos delay) { return {LocalTid{tid}, {delay, 1}}; }

ExitedThread exited(int tid, int pid, int parent, Nanos delay, bool last = true) {
  return {LocalTid{tid}, LocalTid{pid}, LocalTid{parent}, last, delay, 1};
}

TEST_CASE("the delay is that of the whole family, and of no stranger", "[oncpu]") {
  DelayLedger ledger({.pids = {LocalTid{10}}}, std::vector{live(10, 1000_ns)});
  ledger.on_exit(exited(11, 10, 1, 1_ns, false), 0_s);  // a thread
  ledger.on_exit(exited(30, 30, 20, 2_ns), 0_s);    // a grandchild, before anything is known of its parent
  ledger.on_exit(exited(51, 51, 50, 500_ns), 0_s);  // a stranger's child
  ledger.on_exit(exited(12, 12, 1, 500_ns), 0_s);   // a sibling
  CHECK(ledger.total().delay == 1_ns);
  ledger.on_exit(exited(20, 20, 10, 4_ns), 0_s);
  ledger.on_exit(exited(31, 31, 20, 8_ns), 0_s);  // a straggler, whose parent has just gone
  ledger.on_exit(exited(50, 50, 1, 500_ns), 0_s);
  CHECK(ledger.total().delay == 15_ns);

  ledger.on_exit(exited(61, 61, 20, 500_ns), 5_s);  // a stranger has the child's id now
  ledger.on_exit(exited(41, 41, 40, 16_ns), 5_s);
  ledger.adopt(LocalTid{40});  // still alive at the end
  ledger.on_reading(std::vector{live(10, 1032_ns), live(40, 60_ns)});
  ledger.on_exit(exited(40, 40, 10, 64_ns), 5_s);  // it exits just after it was read
  CHECK(ledger.total().delay == 127_ns);
  CHECK_FALSE(ledger.lost_track());
}

TEST_CASE("a thread that vanishes between readings makes the delay a lower bound", "[oncpu]") {
  DelayLedger ledger({.pids = {LocalTid{10}}}, std::vector{live(10, 0_ns), live(11, 100_ns)});
  ledger.on_reading(std::vector{live(10, 1_ns), live(11, 110_ns)});
  CHECK_FALSE(ledger.lost_track());
  for (int i = 0; i < 4; ++i) {
    ledger.on_reading(std::vector{live(10, 2_ns)});
    CHECK(ledger.total().delay == 12_ns);
    CHECK(ledger.lost_track());
  }
}

TEST_CASE("what a command waited before its exec is left out", "[oncpu]") {
  DelayLedger ledger({.pids = {LocalTid{10}}}, std::vector{live(10, 100_ns)});
  ledger.leave_out(LocalTid{10}, 700_ns);
  CHECK(ledger.total().delay == 0_ns);
  ledger.on_exit(exited(10, 10, 1, 750_ns), 0_s);
  CHECK(ledger.total().delay == 50_ns);
}

}  // namespace
}  // namespace tsuite::oncpu
