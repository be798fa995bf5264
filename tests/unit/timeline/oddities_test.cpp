// Clocks that differ between CPUs, and more threads than any machine has.
#include "common/base/limits.hpp"
#include "common/timeline/timeline.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

Event switch_at(Nanos time, Cpu cpu, int from, int to, TaskState state = TaskState::running) {
  return {
      .time = time, .cpu = cpu, .tid = Tid{from}, .payload = Switch{.next = Tid{to}, .prev_state = state}};
}

TEST_CASE("a thread on two CPUs at once is counted as skew, unless the times are equal", "[timeline]") {
  const auto warnings_at = [](Nanos overlap) {
    const TraceInfo info;
    const Catalog catalog;
    Timeline timeline(info, catalog, {});
    timeline.feed(std::vector{switch_at(1_ms, 0, 0, 7), switch_at(5_ms, 1, 0, 7),
                              switch_at(5_ms + overlap, 0, 7, 0), switch_at(9_ms, 1, 7, 0)});
    timeline.finish();
    return timeline.summary().warnings;
  };
  CHECK(warnings_at(0_ns).empty());
  const std::vector<Warning> warnings = warnings_at(50_us);
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].name == "skewed_clocks");
  CHECK(warnings[0].text().starts_with("1 switch puts a thread on two CPUs at once, for up to 50.0 us"));
}

TEST_CASE("a missing switch is not taken for skew", "[timeline]") {
  const TraceInfo info;
  const Catalog catalog;
  Timeline timeline(info, catalog, {});
  timeline.feed(std::vector{switch_at(1_ms, 0, 0, 7), switch_at(5_ms, 1, 0, 7),
                            switch_at(5_ms + 50_us, 0, 8, 0), switch_at(9_ms, 1, 7, 0)});
  timeline.finish();
  CHECK_FALSE(timeline.summary().warns_of("skewed_clocks"));
  CHECK(timeline.summary().warns_of("broken_chains"));
}

TEST_CASE("a file's threads are limited by how many are alive at once", "[timeline][limits]") {
  const auto play = [](std::size_t threads, TaskState leaving) {
    const TraceInfo info;
    const Catalog catalog;
    Timeline timeline(info, catalog, {});
    for (int tid = 0; tid < static_cast<int>(threads); ++tid) {
      const Event event = switch_at(Nanos(tid), 0, tid, tid + 1, leaving);
      timeline.feed({&event, 1});
    }
  };
  CHECK_NOTHROW(play(limits::living_threads, TaskState::blocked));
  CHECK_THROWS_WITH(play(limits::living_threads + 2, TaskState::blocked),
                    "the trace has more threads alive at once than the limit of 200000");
  CHECK_NOTHROW(play(limits::living_threads + 2, TaskState::dead));
}

}  // namespace
}  // namespace tsuite::test
