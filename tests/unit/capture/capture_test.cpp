#include <algorithm>
#include <random>

#include "common/capture/perf/perf_record.hpp"
#include "common/capture/perf/stack_budget.hpp"
#include "common/capture/stream/event_merger.hpp"
#include "common/linux/cgroups.hpp"
#include "common/linux/proc.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

Event switch_at(Nanos time, Cpu cpu, int prev, int next) {
  return {.time = time, .cpu = cpu, .tid = Tid{prev}, .payload = Switch{.next = Tid{next}}};
}

TEST_CASE("a sample joins its own switch, on either side of it", "[capture]") {
  EventMerger merger;
  merger.lane(0) = {switch_at(10_us, 0, 7, 8), switch_at(14_us, 0, 8, 7), switch_at(18_us, 0, 7, 8)};
  CHECK(merger.find_twin(switch_at(13_us, 0, 7, 8))->time == 10_us);
  CHECK(merger.find_twin(switch_at(15_us, 0, 7, 8))->time == 18_us);
  CHECK(merger.find_twin(switch_at(13_us, 1, 7, 8)) == nullptr);
  CHECK(merger.find_twin(switch_at(9_us, 0, 8, 7)) == nullptr);
}

TEST_CASE("the kernel's throttling of samples is noticed", "[capture]") {
  const struct {
    perf_event_header header{PERF_RECORD_THROTTLE, 0, 56};
    std::uint64_t time = 900, id = 1, stream = 1;
    std::uint32_t pid = 7, tid = 8;
    std::uint64_t sample_time = 1000, sample_id = 1;
  } bytes;
  const auto record = parse_sideband(std::as_bytes(std::span(&bytes, 1)));
  REQUIRE(record);
  CHECK(std::holds_alternative<PerfRecord::Throttled>(record->body));
  CHECK(record->time == 1_us);
}

TEST_CASE("a switch record whose own switch was not traced takes no other's", "[capture]") {
  EventMerger merger;
  merger.lane(0) = {switch_at(10_us, 0, 7, 8), switch_at(30_us, 0, 9, 7)};
  merger.lane(1) = {switch_at(5_us, 1, 3, 4)};
  CHECK(merger.claim_switch(0, 12_us)->time == 10_us);
  CHECK(merger.claim_switch(1, 13_us)->time == 5_us);
  CHECK(merger.claim_switch(0, 22_us) == nullptr);
  CHECK(merger.claim_switch(0, 32_us)->time == 30_us);
  CHECK(merger.claim_switch(0, 42_us) == nullptr);
}

TEST_CASE("CPUs merge in time order, as far as they are complete", "[capture]") {
  EventMerger merger;
  merger.lane(1) = {switch_at(1_us, 1, 1, 0), switch_at(5_us, 1, 3, 0), switch_at(9_us, 1, 6, 0)};
  merger.lane(0) = {switch_at(6_us, 0, 4, 0)};
  merger.add({.time = 5_us, .tid = Tid{2}, .payload = ThreadInfo{}});
  std::vector<Event> out;
  merger.release(8_us, out);
  merger.lane(0).push_back(switch_at(2_us, 0, 5, 0));
  merger.release(Nanos::max(), out);
  REQUIRE(out.size() == 6);
  for (std::size_t i = 0; i < out.size(); ++i) CHECK(static_cast<std::size_t>(out[i].tid) == i + 1);
  CHECK(out[4].time == 6_us);
}

TEST_CASE("any lanes merge as a stable sort would, bursts and all", "[capture]") {
  std::mt19937 random(GENERATE(1U, 2U, 3U, 4U));
  EventMerger merger;
  std::vector<std::pair<Nanos, Tid>> expected;
  for (Cpu cpu = 0; cpu < 40; ++cpu) {
    Nanos time = 1_s;
    for (int count = 0; count < 100; ++count) {
      time += Nanos(static_cast<std::int64_t>(random() % 40 == 0 ? random() % 1'000'000 : random() % 3));
      expected.emplace_back(time, Tid{cpu * 100 + count});
      merger.lane(cpu).push_back({.time = time, .cpu = cpu, .tid = expected.back().second});
    }
  }
  std::ranges::sort(expected);
  std::vector<Event> events;
  for (const Nanos until : {1_s + 10_ns, 1_s + 1_ms, Nanos::max()}) merger.release(until, events);
  std::vector<std::pair<Nanos, Tid>> merged;
  merged.reserve(events.size());
  for (const Event& event : events) merged.emplace_back(event.time, event.tid);
  CHECK((merged == expected));
}

TEST_CASE("a storm is rationed, its quiet neighbour is not, and it cools", "[capture]") {
  StackBudget budget(2);
  const Tid storm{7};
  const Tid quiet{8};
  std::int64_t kept = 0;
  std::uint64_t countdown = 0;
  Nanos now = 1_s;
  for (std::int64_t step = 0; step < 200'000; ++step, now += 10_us) {
    if (step % 100 == 0 && !budget.admit(quiet, now)) FAIL("the quiet thread lost a stack");
    if (!budget.is_hot(storm)) {
      kept += budget.admit(storm, now) ? 1 : 0;
    } else if (++countdown >= budget.period()) {
      countdown = 0;
      ++kept;
      budget.count_sampled(storm);
    }
    if (step % 1000 == 0 && !budget.review(now).empty()) FAIL("the storm cooled");
  }
  CHECK(kept > 2000);
  CHECK(kept < 2 * StackBudget::thread_rate);
  budget.review(now + 1_s);
  CHECK(budget.review(now + 3_s).size() <= 1);
  CHECK_FALSE(budget.is_hot(storm));
}

TEST_CASE("a thread that each cooling makes hot again cools ever more rarely, under a small share",
          "[capture]") {
  const auto coolings_in_a_minute = [](double share) {
    StackBudget budget(2);
    budget.set_share(share);
    int coolings = 0;
    for (Nanos now = 1_s; now < 61_s; now += 250_ms) {
      while (budget.admit(Tid{15}, now)) {
      }
      coolings += static_cast<int>(budget.review(now).size());
    }
    return coolings;
  };
  CHECK(coolings_in_a_minute(0.125) == 5);
  CHECK(coolings_in_a_minute(1) > 40);
}

TEST_CASE("the onset of a storm does not cost a starting thread its stacks, and a crowd does", "[capture]") {
  const auto starter_turns_hot = [](int storming) {
    StackBudget budget(2);
    const Tid starter{1};
    Nanos now = 1_s;
    for (int round = 0; round < 500; ++round) {
      for (int thread = 0; thread < storming; ++thread) budget.admit(Tid{10 + thread}, now += 2_us);
      if (round >= 400) budget.admit(starter, now);
    }
    return budget.is_hot(starter);
  };
  CHECK_FALSE(starter_turns_hot(3));
  CHECK(starter_turns_hot(20));
}

TEST_CASE("a few threads that are each within their ration cannot keep up whole stacks together",
          "[capture]") {
  StackBudget budget(2, true);
  int kept = 0;
  // Four threads at 800 a second each, for five seconds.
  for (int step = 0; step < 16'000; ++step)
    kept += budget.admit(Tid{10 + step % 4}, 1_s + 5_s * step / 16'000) ? 1 : 0;
  CHECK(budget.hot_threads().size() == 4);
  CHECK(kept < 3000);
}

TEST_CASE("a thread's name cannot shift the fields of its stat", "[capture]") {
  const auto thread = parse_thread_stat(
      "42 (a) R 1 (b) D 7 42 42 0 -1 2097216 0 0 0 0 0 0 0 0 -81 0 1 0 5 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 3 "
      "80 1 0\n");
  REQUIRE(thread);
  CHECK(thread->comm == "a) R 1 (b");
  CHECK((thread->state == TaskState::uninterruptible && thread->parent == LocalTid{7} && thread->kernel));
  CHECK((thread->cpu == 3 && thread->priority == 19));
}

TEST_CASE("a cgroup may be named by its folder", "[capture]") {
  for (const char* given : {"/sys/fs/cgroup/cpu/web/", "/sys/fs/cgroup/web", "web", "//web"}) {
    CHECK(plain_cgroup_path(given) == "/web");
  }
  const Target target{.cgroups = {"/web"}};
  CHECK((target.matches_cgroup("/web/a") && !target.matches_cgroup("/website")));
}

}  // namespace
}  // namespace tsuite::test
