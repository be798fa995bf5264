#include "tests/support/catch.hpp"
#include "tests/unit/why/why_support.hpp"

namespace tsuite::why {
namespace {

using test::Story;

constexpr std::int64_t second = 1'000'000;
constexpr std::string_view landed =
    "main;crunch;asm_sysvec_call_function_single_[k];handle_softirqs_[k];net_rx_action_[k]";
constexpr std::string_view sending = "main;reply;sys_sendto_[k];handle_softirqs_[k];net_rx_action_[k]";

void sample(Story& story, int count, std::string_view stack) {
  for (int index = 0; index < count; ++index)
    story.add(1000 + index, 0, CpuSample{.period = 1, .weight = 10_ms}).with_stack(stack);
}

/// Thread 1 has CPU 0 from the start.
void start(Story& story) {
  story.thread(1, "app").thread(2, "other").add(0, 0, CpuTimes{5_s, 6_s, 7_s}).begin(0).run(0, 0, 1);
}

void finish(Story& story, const CpuTimes& lost) {
  story.add(second, 0, CpuTimes{5_s + lost.interrupts, 6_s + lost.softirqs, 7_s + lost.stolen}).end(second);
}

TEST_CASE("Samples count for the application's function, and not for what it calls", "[why][running]") {
  Story story;
  start(story);
  sample(story, 4, "main;parse;std::sort");
  sample(story, 3, "main;parse;sys_read_[k];copy_to_user_[k]");
  sample(story, 5, "main;crunch");
  sample(story, 2, "main");
  sample(story, 9, landed);
  story.add(2000, 0, CpuSample{.period = 1}).with_stack("main;faults").end(second);
  const WhyResult result = explain(story);
  const std::vector<HotFunction>& hottest = times_of(result, 1).thread->hottest;
  REQUIRE(hottest.size() == 3);
  CHECK((hottest[0].name == "parse" && hottest[0].samples == 7));
  CHECK(hottest[0].stack == story.stack("main;parse;std::sort"));
  CHECK((hottest[1].name == "crunch" && hottest[1].samples == 5));
  CHECK(hottest[2].name == "main");
}

TEST_CASE("Reclaim on the CPU is the limit's time, and a mere charge is not", "[why][running]") {
  Story story;
  start(story);
  sample(story, 30, "main;fill;try_charge_memcg_[k];try_to_free_mem_cgroup_pages_[k];shrink_node_[k]");
  sample(story, 70, "main;fill;try_charge_memcg_[k]");
  finish(story, {});
  const WhyResult result = explain(story);
  const std::vector<Obstacle>& taken = times_of(result, 1).thread->taken;
  REQUIRE(taken.size() == 1);
  CHECK(taken[0].kind == FindingKind::memory_limit);
  CHECK(taken[0].time == 300_ms);
  CHECK(taken[0].estimated);
}

TEST_CASE("Interrupts and stolen time are shared by who had the CPU", "[why][running]") {
  Story story;
  start(story);
  story.run(second * 3 / 4, 0, 2);
  finish(story, {.interrupts = 400_ms, .stolen = 120_ms});
  const WhyResult result = explain(story);
  const std::vector<Obstacle>& taken = times_of(result, 1).thread->taken;
  REQUIRE(taken.size() == 2);
  CHECK((taken[0].object == "hard interrupts" && taken[0].time == 300_ms && taken[0].estimated));
  CHECK((taken[1].object == "hypervisor" && taken[1].time == 90_ms));
  // Its 30 ms of stolen time is too little to be sure of.
  REQUIRE(times_of(result, 2).thread->taken.size() == 1);
  CHECK(times_of(result, 2).thread->taken[0].time == 100_ms);
}

TEST_CASE("What may have fallen on an idle CPU is taken from nobody", "[why][running]") {
  Story story;
  start(story);
  story.run(second / 2, 0, 0);
  finish(story, {.interrupts = 400_ms, .stolen = 600_ms});
  const WhyResult result = explain(story);
  const std::vector<Obstacle>& taken = times_of(result, 1).thread->taken;
  REQUIRE(taken.size() == 1);
  CHECK((taken[0].object == "hypervisor" && taken[0].time == 100_ms));
}

TEST_CASE("A run that spans many readings has them all", "[why][running]") {
  Story story;
  start(story);
  for (int step = 1; step < 200; ++step) story.add(step * 5000, 0, CpuTimes{5_s + 1_ms * step, 6_s, 7_s});
  finish(story, {.interrupts = 200_ms});
  const WhyResult result = explain(story);
  CHECK(times_of(result, 1).thread->taken.at(0).time == 200_ms);
}

TEST_CASE("Softirqs are taken only where stacks and /proc/stat agree that they landed", "[why][running]") {
  const auto [stack, counted, expected] =
      GENERATE(table<std::string_view, Nanos, Nanos>({{landed, 300_ms, 250_ms},
                                                      {landed, 100_ms, 100_ms},
                                                      {landed, 0_ms, 0_ms},
                                                      {sending, 300_ms, 0_ms},
                                                      {"main;crunch", 300_ms, 0_ms}}));
  Story story;
  start(story);
  sample(story, 75, "main;crunch");
  sample(story, 25, stack);
  finish(story, {.softirqs = counted});
  const WhyResult result = explain(story);
  const std::vector<Obstacle>& taken = times_of(result, 1).thread->taken;
  CHECK((taken.empty() ? 0_ns : taken[0].time) == expected);
}

}  // namespace
}  // namespace tsuite::why
