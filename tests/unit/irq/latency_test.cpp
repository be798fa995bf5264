#include "irq/latency.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/story.hpp"

namespace tsuite::test {
namespace {

constexpr auto raised = Interrupt::Phase::raise;
constexpr auto enter = Interrupt::Phase::enter;
constexpr auto leave = Interrupt::Phase::exit;

struct InterruptStory : Story {
  InterruptStory() { thread(7, "app").thread(9, "ksoftirqd/0").begin(0).run(0, 0, 7); }
  InterruptStory& disk(std::int64_t us, Interrupt::Phase phase) {
    add(us, 0, Interrupt{.number = 3, .name = catalog.intern(phase == enter ? "disk" : ""), .phase = phase});
    return *this;
  }
  InterruptStory& net(std::int64_t us, Interrupt::Phase phase) {
    add(us, 0,
        Interrupt{
            .number = 3, .name = catalog.intern("NET_RX"), .phase = phase, .kind = Interrupt::Kind::soft});
    return *this;
  }
  irq::LatencyResult result() {
    end(1000);
    irq::LatencyAnalysis analysis(timeline());
    play({&analysis});
    return analysis.result();
  }
};

TEST_CASE("An interrupt inside a softirq counts once, and both are the thread's loss", "[irq]") {
  InterruptStory story;
  story.net(2, raised).net(6, raised).net(10, enter).disk(20, enter).disk(25, leave).net(50, leave);
  const irq::LatencyResult result = story.result();
  REQUIRE(result.handlers.size() == 2);
  CHECK(result.handlers[0].name == "NET_RX");
  CHECK(result.handlers[0].totals.time.total() == 35_us);
  CHECK(result.handlers[0].totals.delay.max() == 8_us);
  CHECK(result.handlers[1].totals.time.total() == 5_us);
  REQUIRE(result.threads.size() == 1);
  CHECK(result.threads[0].hard == 5_us);
  CHECK(result.threads[0].soft == 35_us);
}

TEST_CASE("Idle CPUs and ksoftirqd lose nothing", "[irq]") {
  InterruptStory story;
  story.run(5, 0, 0);
  story.disk(10, enter).disk(13, leave).run(20, 0, 9);
  const irq::LatencyResult result = story.net(30, enter).net(50, leave).result();
  CHECK(result.threads.empty());
  CHECK(result.on_idle == 3_us);
  CHECK(result.in_softirq_threads == 20_us);
}

TEST_CASE("A softirq that is preempted has only its time on the CPU", "[irq]") {
  InterruptStory story;
  story.net(10, enter).run(15, 0, 8, TaskState::preempted).run(100, 0, 7);
  CHECK(story.net(103, leave).result().handlers.at(0).totals.time.total() == 8_us);
}

TEST_CASE("Runs that are cut by the window or by a hole are left out", "[irq]") {
  InterruptStory story;
  story.disk(1, leave).disk(10, enter).add(11, 0, Lost{{11_us, 90_us}, 2});
  const irq::LatencyResult result =
      story.disk(95, leave).disk(100, enter).disk(102, leave).disk(999, enter).disk(1005, leave).result();
  CHECK(result.handlers.at(0).totals.time.total() == 2_us);
  CHECK(result.warnings.empty());
}

}  // namespace
}  // namespace tsuite::test
