#include "common/event/loop_turn.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/unit/why/why_support.hpp"
#include "why/findings/findings.hpp"

namespace tsuite::why {
namespace {

using test::contains;

constexpr std::string_view rest = "uv_run;epoll_pwait;sys_epoll_pwait_[k];ep_poll_[k]";
constexpr std::string_view nested = "uv_run;makeThumbnail;sys_epoll_pwait_[k];ep_poll_[k]";

/// Thread 1 runs a loop on CPU 0. Times are in milliseconds.
struct Loop {
  test::Story story;

  explicit Loop(std::int64_t found_at = 0) {
    story.thread(1, "node").thread(2, "other").begin(0).run(0, 0, 1);
    reading(found_at, found_at, false);
  }
  void reading(std::int64_t from, std::int64_t at, bool first) {
    const Span span{1_ms * from, 1_ms * at};
    story.add(at * 1000, 0,
              RuntimePause{span, span.length(), first ? 1U : 0U, story.catalog.intern(loop_turn_cause)});
    story.last().tid = Tid{1};
  }
  /// Readings 20 ms apart find it in the turn that began at `from`.
  void turn(std::int64_t from, std::int64_t last) {
    reading(from, from + 30, true);
    for (std::int64_t at = from + 50; at <= last; at += 20) reading(at - 20, at, false);
  }
  void sleep(std::int64_t from, std::int64_t to, std::string_view stack) {
    story.run(from * 1000, 0, 0).with_stack(stack).wake(to * 1000, 0, 1).run(to * 1000, 0, 1);
  }
  std::vector<Finding> findings() {
    result = explain(story.end(1'000'000));
    std::vector<Finding> found = find_causes(result).list;
    std::erase_if(found, [](const Finding& finding) { return finding.kind != FindingKind::event_loop; });
    return found;
  }
  WhyResult result;
};

TEST_CASE("A turn that computes lasts from one wait for events to the next", "[why][node]") {
  Loop loop;
  loop.sleep(5, 100, rest);
  loop.turn(100, 190);
  for (const int at : {110, 120, 130, 140, 150})
    loop.story.add(at * 1000, 0, CpuSample{.period = 1, .weight = 10_ms}).with_stack("uv_run;render");
  loop.sleep(203, 500, rest);
  loop.story.add(600'000, 0, CpuSample{.period = 1, .weight = 10_ms}).with_stack("uv_run;reply");
  const std::vector<Finding> findings = loop.findings();
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].time == 103_ms);
  CHECK(!findings[0].estimated);
  CHECK(word_finding(findings[0]).summary ==
        "node (1) lost 10% of its time to a blocked event loop (one turn of 103 ms): it was computing, 100% "
        "in render.");
}

TEST_CASE("A turn that was under way when its loop was found may be longer than it seems", "[why][node]") {
  const std::int64_t found_at = GENERATE(0, 300);
  Loop loop(found_at);
  loop.turn(found_at, found_at + 190);
  loop.sleep(found_at + 203, 900, rest);
  const std::vector<Finding> findings = loop.findings();
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].time == 203_ms);
  CHECK(findings[0].estimated == (found_at != 0));
}

TEST_CASE("A turn in which the samples stop is the hypervisor's, and no computing", "[why][node]") {
  const bool stolen = GENERATE(false, true);
  Loop loop;
  const auto sample = [&](std::int64_t at) {
    loop.story.add(at * 1000, 0, CpuSample{.period = 1, .weight = 10_ms}).with_stack("uv_run;render");
  };
  sample(2);
  loop.sleep(5, 100, rest);
  loop.turn(100, 190);
  for (std::int64_t at = stolen ? 200 : 110; at <= 200; at += 10) sample(at);
  loop.sleep(203, 500, rest);
  CHECK(loop.findings().size() == (stolen ? 0 : 1));
}

TEST_CASE("A poll inside a turn is a synchronous call, and each blocker has its finding", "[why][node]") {
  Loop loop;
  for (const int from : {100, 300}) {
    loop.sleep(from + 2, from + 100, nested);
    loop.turn(from, from + 90);
    loop.sleep(from + 101, from + 200, rest);
  }
  loop.turn(500, 570);
  const std::vector<Finding> findings = loop.findings();
  REQUIRE(findings.size() == 2);
  CHECK(findings[0].time == 202_ms);
  CHECK(contains(word_finding(findings[0]).summary,
                 "(2 turns of up to 101 ms): it was asleep in a synchronous call"));
  CHECK(contains(word_finding(findings[0]).summary, "makeThumbnail"));
  // It never rested again, so only the readings tell where this one ended.
  CHECK(findings[1].time == 70_ms);
  CHECK(findings[1].estimated);
}

TEST_CASE("A loop is not blocked by its wait for events, or by a wait for a CPU", "[why][node]") {
  Loop loop;
  SECTION("it never sleeps, and its turns are short") {}
  SECTION("a reading comes just as it wakes") {
    loop.sleep(101, 300, rest);
    loop.reading(100, 300, true);
    loop.sleep(302, 900, rest);
  }
  SECTION("it is preempted in a short turn") {
    loop.story.run(110'000, 0, 2, TaskState::running).run(300'000, 0, 1);
    loop.turn(100, 290);
    loop.sleep(310, 900, rest);
  }
  CHECK(loop.findings().empty());
}

}  // namespace
}  // namespace tsuite::why
