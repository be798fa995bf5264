// What the reports make of the samples of goroutines.
#include "lock/analysis.hpp"
#include "monitor/top/processes.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/story.hpp"
#include "why/analysis/analysis.hpp"
#include "why/findings/findings.hpp"

namespace tsuite::test {
namespace {

constexpr std::int64_t round_us = 20'000;
constexpr int rounds = 50;

struct Shop : Story {
  Shop() {
    info.features.add(Feature::switch_stacks);
    thread(7, "shop")
        .begin(0)
        .run(1, 0, 7)
        .run(2, 0, 0)
        .with_stack("runtime.stopm;futex_wait_[k]")
        .end(round_us * rounds);
  }

  /// So many wait there in every round.
  void waits(std::string_view reason, const std::string& stack, std::uint32_t tasks, bool moving,
             std::uint64_t object = 0) {
    for (int round = 1; round <= rounds; ++round) {
      add(round * round_us, 0,
          TaskSample{object, 1_us * round_us * tasks, tasks, moving ? 0 : tasks, catalog.intern(reason)})
          .with_stack("runtime.goexit;" + stack + ";runtime.gopark");
      last().tid = Tid{7};
    }
  }

  std::vector<std::string> findings() {
    sched::Blame blame(timeline());
    why::WhyAnalysis analysis(timeline(), blame);
    play({&blame, &analysis});
    const why::WhyResult result = analysis.result();
    std::vector<std::string> found;
    for (const why::Finding& finding : why::find_causes(result).list)
      found.push_back(why::word_finding(finding).summary);
    return found;
  }
};

TEST_CASE("One mutex is one finding, wherever goroutines wait for it", "[go]") {
  Shop shop;
  shop.waits("mutex", "main.checkOut;sync.(*Mutex).Lock", 6, true, 0x10);
  shop.waits("mutex", "main.refund;sync.(*Mutex).Lock", 3, true, 0x10);
  CHECK(shop.findings() ==
        std::vector<std::string>{
            "On average about 9.0 goroutines of shop (7) were waiting for the mutex at 0x10 in "
            "main.checkOut and main.refund; Go does not record its holder."});
}

TEST_CASE("In top, a process's page has only its own goroutines", "[go][monitor]") {
  Shop shop;
  shop.thread(8, "neighbour").run(10, 1, 8);
  shop.run(20, 0, 7);
  shop.waits("mutex", "main.checkOut;sync.(*Mutex).Lock", 6, true, 0x10);
  sched::Blame blame(shop.timeline());
  why::WhyAnalysis analysis(shop.timeline(), blame);
  shop.play({&blame, &analysis});
  monitor::HeldProcesses processes(analysis.result());
  REQUIRE(processes.rows().size() == 2);
  for (std::size_t row = 0; row < 2; ++row) {
    std::string page;
    for (const Table& table : processes.page(row).tables) page += render_table(table, {});
    CHECK(contains(page, "main.checkOut") == (processes.rows()[row].process.comm == "shop"));
  }
}

TEST_CASE("Goroutines that wait for work, or have leaked, are no finding", "[go]") {
  Shop shop;
  shop.waits("chan-receive", "main.work", 100, true, 0x10);
  shop.waits("select", "main.watch", 5, true);
  shop.waits("network", "net/http.(*conn).serve;net/http.(*connReader).Read", 1000, true);
  shop.waits("wait-group", "main.main", 1, false, 0x20);
  shop.waits("chan-send", "main.generate", 30, false, 0x30);
  shop.waits("select", "main.longPoll;net/http.(*persistConn).roundTrip", 2, false);
  CHECK(shop.findings().empty());
}

TEST_CASE("Goroutines that keep waiting on a socket of their own leave it unclear", "[go]") {
  Shop shop;
  shop.waits("network", "main.askCache;net.(*conn).Read", 4, true);
  sched::Blame blame(shop.timeline());
  why::WhyAnalysis analysis(shop.timeline(), blame);
  shop.play({&blame, &analysis});
  const why::WhyResult result = analysis.result();
  CHECK(why::word_no_findings(result, why::find_causes(result))
            .starts_with("No hold-up is certain. Goroutines waited for the network in main.askCache"));
}

TEST_CASE("A queue of goroutines behind one that may wait for work is unsure", "[go]") {
  Shop shop;
  shop.waits("mutex", "main.take;sync.(*Mutex).Lock", 7, false, 0x10);
  shop.waits("chan-receive", "main.take", 1, false, 0x20);
  CHECK(contains(shop.findings().at(0), "they may be idle"));
}

TEST_CASE("The lock report counts only the part of a sample that is inside the window", "[go]") {
  Shop shop;
  shop.scope.time = {110_ms, 515_ms};
  shop.waits("mutex", "main.checkOut;sync.(*Mutex).Lock", 2, true, 0x10);
  shop.waits("chan-send", "main.submit", 2, true, 0x20);
  lock::LockAnalysis analysis(shop.timeline(), {});
  shop.play({&analysis});
  const lock::LockResult result = analysis.result();
  REQUIRE(result.rows.size() == 1);
  CHECK(result.rows[0].name == "sync.Mutex in main.checkOut");
  CHECK(result.rows[0].total == 810_ms);
  CHECK_FALSE(result.rows[0].figure(lock::Field::contended));
  CHECK(result.rows[0].holders.empty());
}

TEST_CASE("A channel for each request does not make a row for each", "[go]") {
  Shop shop;
  for (std::uint64_t object = 1; object <= 200; ++object)
    shop.waits("chan-receive", "main.ask", 1, true, object);
  lock::LockAnalysis analysis(shop.timeline(), {});
  shop.play({&analysis});
  const tasks::TaskTimes times = analysis.result().tasks;
  Nanos total;
  for (const tasks::Waiting& waiting : times.waits) total += waiting.time;
  CHECK(times.waits.size() < 40);
  CHECK(total == 200_s);
}

}  // namespace
}  // namespace tsuite::test
