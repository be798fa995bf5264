#include "sched/map/lanes.hpp"

#include "common/base/hash_map.hpp"
#include "sched/map/switch_map.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/story.hpp"

namespace tsuite::sched {
namespace {

TEST_CASE("map labels go as perf's do, and never run out", "[sched]") {
  CHECK(map_label(0) == "A0");
  CHECK(map_label(25) == "Z0");
  CHECK(map_label(26) == "A1");
  CHECK(map_label(259) == "Z9");
  CHECK(map_label(260) == "A10");
  CHECK(map_label(26'000'001) == "B1000000");
}

TEST_CASE("on a terminal the map highlights the chosen processes and CPUs", "[sched]") {
  test::Story story;
  story.thread(11, "worker", 10).thread(20, "hog").run(1, 0, 11).run(2, 1, 20);
  const test::TempDir folder;
  Output output({.path = folder.file("map")});
  SwitchMap map(story.timeline(), {.coloured_pids = {10}, .coloured_cpus = {1}}, output, {.colour = true});
  story.play({&map});
  output.flush();
  CHECK(read_file(folder.file("map")).value() ==
        "   0   1   (CPU)\n"
        "  \x1b[1;34m*A0\x1b[0m \x1b[41m ? \x1b[0m  0.000001 secs A0 => worker:11\n"
        "  \x1b[1;34m A0\x1b[0m \x1b[41m*B0\x1b[0m  0.000002 secs B0 => hog:20\n");
}

TEST_CASE("lanes keep their totals and their long stretches while they shrink", "[sched]") {
  Lanes<ThreadStretch> lanes(100);
  Nanos time;
  const auto add = [&](Nanos length, Nanos ThreadStretch::*state) {
    ThreadStretch stretch{.span = {time, time + length}};
    stretch.*state = length;
    lanes.add(0, stretch);
    time += length;
  };
  for (int i = 0; i < 5000; ++i) {
    add(3_us, &ThreadStretch::running);
    add(1_us, &ThreadStretch::runnable);
    if (i == 2499) add(1_s, &ThreadStretch::blocked);
  }
  ThreadStretch sum;
  for (const ThreadStretch& stretch : lanes[0]) {
    CHECK(stretch.span.begin == sum.span.end);
    CHECK((stretch.blocked > 0_ns ? stretch.span == Span{10_ms, 1010_ms}
                                  : stretch.span.length() <= lanes.grain()));
    sum.absorb(stretch);
  }
  CHECK(lanes[0].size() <= 108);
  CHECK(sum.running == 15_ms);
  CHECK(sum.runnable == 5_ms);
  CHECK(sum.blocked == 1_s);
}

TEST_CASE("a merged stretch of a CPU names those that ran longest", "[sched]") {
  CpuStretch merged;
  for (const auto& [thread, time] : {std::pair{1U, 2_us}, {2U, 5_us}, {0U, 1_us}, {1U, 4_us}, {4U, 3_us}}) {
    merged.absorb({.busy = time, .top = {{{thread, time}}}});
  }
  CHECK(merged.busy == 15_us);
  CHECK((merged.top[0].thread == 1 && merged.top[0].time == 6_us));
  CHECK((merged.top[1].thread == 2 && merged.top[1].time == 5_us));
  CHECK((merged.top[2].thread == 4 && merged.top[2].time == 3_us));
}

TEST_CASE("queue depths match a direct sum, in whatever order the delays come", "[sched]") {
  constexpr std::size_t parts = 16;
  const Span window{5_s, 5_s + Nanos(1 << 24)};
  QueueDepths queues;
  std::vector<double> expected(parts);
  for (std::uint64_t i = 1; i <= 500; ++i) {
    // They reach further and further, so the buckets widen on the way.
    const std::uint64_t reach = (i << 24U) / 501;
    const Nanos end = window.begin + Nanos(static_cast<std::int64_t>(hash_of(i, 1) % reach));
    const Span stay{window.clamp(end - Nanos(static_cast<std::int64_t>(hash_of(i, 2) % 3'000'000))), end};
    queues.add(window.begin, 3, stay);
    for (std::size_t part = 0; part < parts; ++part) {
      expected[part] += ratio(stay.within(part_of(window, part, parts)).length(), window.length() / parts);
    }
  }
  const std::vector<double> depths = queues.means(3, window, parts);
  for (std::size_t part = 0; part < parts; ++part) CHECK(depths[part] == Approx(expected[part]).margin(1e-9));
  CHECK(queues.means(2, window, parts) == std::vector<double>(parts));
}

}  // namespace
}  // namespace tsuite::sched
