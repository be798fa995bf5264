#include "sched/blame/blame.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/story.hpp"

namespace tsuite::sched {
namespace {

using test::Story;
constexpr TaskState preempted = TaskState::running;

const Thread& thread_of(Story& story, int tid) {
  const Thread* found = nullptr;
  for (const Thread* thread : story.timeline().threads()) found = thread->tid == Tid{tid} ? thread : found;
  REQUIRE(found != nullptr);
  return *found;
}

Split split_of(Story& story, int tid) {
  Blame blame(story.timeline());
  story.play({&blame});
  return blame.split(thread_of(story, tid));
}

/// "hog 30, idle 5", in microseconds.
std::string told(const Story& story, const Split& split) {
  std::vector<std::string> parts;
  for (const Share& share : split.shares) {
    const std::string_view who =
        share.thread != nullptr ? story.catalog.name(share.thread->comm) : cause_name(share.cause);
    parts.push_back(fmt::format("{}{} {}", who, story.catalog.name(share.cgroup), share.time.count() / 1000));
  }
  return join(parts, ", ");
}

std::string blame_of(Story& story, int tid) { return told(story, split_of(story, tid)); }

/// A reading every 20 ms. The kernel counts each stop once it has ended.
void read_cpu_stat(Story& story, std::string_view cgroup, std::int64_t end_us, const std::vector<Span>& stops,
                   std::uint32_t period_us = 100'000) {
  for (std::int64_t us = 0; us <= end_us; us += 20'000) {
    CgroupStat reading{
        .cgroup = story.catalog.intern(cgroup), .quota_us = period_us / 4, .period_us = period_us};
    for (const Span stop : stops) reading.throttled += stop.end <= 1_us * us ? stop.length() : 0_ns;
    story.add(us, no_cpu, reading);
  }
}

void cast(Story& story, std::string_view app_cgroup = "/web") {
  story.thread(7, "app", 0, app_cgroup).thread(8, "hog").thread(9, "other").begin(0);
}

TEST_CASE("a delay is split among those who held the CPU", "[sched]") {
  Story story;
  cast(story);
  story.run(0, 0, 8).wake(10, 0, 7).run(40, 0, 9).run(45, 0, 0).run(47, 0, 7).end(60);
  const Split split = split_of(story, 7);
  CHECK(told(story, split) == "hog 30, other 5, idle 2");
  CHECK(split.total == 37_us);
  CHECK(split.shares[0].cpu == 0);
  CHECK_FALSE(split.estimated);
}

TEST_CASE("blame follows a thread that is moved while it waits", "[sched]") {
  Story story;
  cast(story);
  story.run(0, 0, 8).run(0, 1, 9).wake(10, 0, 7);
  story.add(30, 0, Migrate{.moved = Tid{7}, .from = 0, .to = 1}).run(35, 1, 7).end(100);
  CHECK(blame_of(story, 7) == "hog 20, other 5");
}

TEST_CASE("the time for which another CPU was idle is counted once, and never the thread's own", "[sched]") {
  Story story;
  cast(story);
  story.thread(10, "fourth").run(0, 0, 8).run(0, 1, 9).run(0, 2, 10).wake(10, 0, 7);
  story.run(20, 1, 0).run(25, 2, 0).run(30, 1, 9).run(32, 2, 10);  // another is idle from 20 to 32
  story.run(40, 0, 0).run(44, 1, 0).run(50, 0, 7).end(60);         // its own from 40, and another from 44
  CHECK(split_of(story, 7).other_cpu_idle == 18_us);
}

TEST_CASE("a thread that starves to the end is blamed on the spinner", "[sched]") {
  Story story;
  cast(story);
  story.run(0, 0, 7).run(5, 0, 8, preempted).end(1000);
  CHECK(blame_of(story, 7) == "hog 995");
}

TEST_CASE("no delay is charged across lost events", "[sched]") {
  Story story;
  cast(story);
  story.run(0, 0, 8).wake(10, 0, 7).add(20, 0, Lost{{20_us, 50_us}, 3}).run(60, 0, 7);
  story.run(70, 0, 8, preempted).run(75, 0, 7).end(80);
  CHECK(blame_of(story, 7) == "hog 5");
}

TEST_CASE("a quota on an idle CPU is throttling, and without readings it is idleness", "[sched]") {
  Story story;
  cast(story);
  story.run(0, 0, 7).run(25'000, 0, 0, preempted).run(100'050, 0, 7).end(120'000);
  SECTION("with readings") {
    read_cpu_stat(story, "/web", 120'000, {{25_ms, 100050_us}});
    CHECK(blame_of(story, 7) == "throttled/web 75050");
  }
  SECTION("with those of a cgroup of a like name") {
    read_cpu_stat(story, "/we", 120'000, {{25_ms, 100_ms}});
    CHECK(blame_of(story, 7) == "idle 75050");
  }
}

/// The app and the hog take turns of 3 ms until the quota is spent. After the period ends, the hog has 2 ms
/// more.
std::vector<Span> compete_under_quota(Story& story, int periods) {
  std::vector<Span> stops;
  for (std::int64_t start = 0; start < periods * 100'000; start += 100'000) {
    for (std::int64_t turn = start + 2000; turn < start + 50'000; turn += 6000) {
      story.run(turn, 0, 7, preempted).run(turn + 3000, 0, 8, preempted);
    }
    stops.push_back({1_us * (start + 47'000), 1_us * (start + 100'000)});
  }
  return stops;
}

Nanos time_of(const Split& split, Share::Cause cause) {
  Nanos sum;
  for (const Share& share : split.shares) sum += share.cause == cause ? share.time : 0_ns;
  return sum;
}

TEST_CASE("throttled time is not blamed on the neighbour that runs meanwhile", "[sched]") {
  Story story;
  cast(story, GENERATE("/web", "/web/inner"));
  const std::vector<Span> stops = compete_under_quota(story, 3);
  story.run(302'000, 0, 7, preempted).end(320'000);
  read_cpu_stat(story, "/web", 320'000, stops);
  const Split split = split_of(story, 7);
  CHECK(split.total == 228_ms);
  CHECK(time_of(split, Share::Cause::throttled).seconds() == Approx(0.159).margin(1e-6));
  CHECK(time_of(split, Share::Cause::thread).seconds() == Approx(0.069).margin(1e-6));
}

TEST_CASE("a quota that is never spent takes no blame from the neighbour", "[sched]") {
  Story story;
  cast(story);
  story.run(0, 0, 7).run(10'000, 0, 8, preempted).run(90'000, 0, 7).end(100'000);
  read_cpu_stat(story, "/web", 100'000, {});
  CHECK(blame_of(story, 7) == "hog 80000");
}

TEST_CASE("throttling that cpu.stat has not yet counted at the end is not the neighbour's", "[sched]") {
  Story story;
  cast(story);
  const std::vector<Span> stops = compete_under_quota(story, 2);
  story.end(180'000);
  read_cpu_stat(story, "/web", 180'000, stops);
  CHECK(time_of(split_of(story, 7), Share::Cause::throttled).seconds() == Approx(0.053 + 0.033).margin(1e-6));
}

TEST_CASE("throttling from before the window does not spill into later delays", "[sched]") {
  Story story;
  cast(story);
  story.scope.time = {90_ms, 120_ms};
  const std::vector<Span> stops = compete_under_quota(story, 2);
  story.end(200'000);
  read_cpu_stat(story, "/web", 200'000, stops);
  CHECK(blame_of(story, 7) == "hog 11000, throttled/web 10000");
}

TEST_CASE("the throttled time of two CPUs is shared between them", "[sched]") {
  Story story;
  cast(story);
  story.thread(17, "app2", 7, "/web").run(0, 0, 7).run(0, 1, 17);
  story.run(12'000, 0, 8, preempted)
      .run(13'000, 1, 0, preempted)
      .run(100'000, 1, 17)
      .run(104'000, 0, 7)
      .end(120'000);
  read_cpu_stat(story, "/web", 120'000, {{12_ms, 100_ms}, {13_ms, 100_ms}});
  Blame blame(story.timeline());
  story.play({&blame});
  CHECK(told(story, blame.split(thread_of(story, 7))) == "throttled/web 88000, hog 4000");
  CHECK(told(story, blame.split(thread_of(story, 17))) == "throttled/web 87000");
}

TEST_CASE("a thread that wakes into a throttled cgroup and runs until it leaves the kernel", "[sched]") {
  Story story;
  cast(story);
  story.thread(17, "app2", 7, "/web").run(0, 0, 7).run(25'000, 0, 8, preempted);
  story.wake(60'000, 0, 17).run(60'000, 0, 17, preempted).run(60'010, 0, 8, preempted);
  story.run(100'000, 0, 7, preempted).run(101'000, 0, 17).end(120'000);
  read_cpu_stat(story, "/web", 120'000, {{25_ms, 100_ms}});
  Blame blame(story.timeline());
  story.play({&blame});
  CHECK(told(story, blame.split(thread_of(story, 7))) == "throttled/web 74990, app2 10");
  CHECK(told(story, blame.split(thread_of(story, 17))) == "throttled/web 39990, app 1000");
}

TEST_CASE("several short periods between two readings", "[sched]") {
  Story story;
  cast(story);
  std::vector<Span> stops;
  for (std::int64_t start = 0; start < 100'000; start += 5000) {
    story.run(start, 0, 7, preempted).run(start + 1000, 0, 8, preempted);
    stops.push_back({1_us * (start + 1000), 1_us * (start + 5000)});
  }
  story.run(100'000, 0, 7, preempted).end(120'000);
  read_cpu_stat(story, "/web", 120'000, stops, 5000);
  CHECK(blame_of(story, 7) == "throttled/web 80000");
}

TEST_CASE("a delay that outlasts many batches keeps its causes", "[sched]") {
  Story story;
  cast(story);
  story.run(0, 0, 7);
  for (std::int64_t us = 10; us < 200'010; us += 4)
    story.run(us, 0, 8, preempted).run(us + 3, 0, 9, preempted);
  SECTION("when it ends well") {
    story.run(200'010, 0, 7, preempted).end(200'020);
    CHECK(blame_of(story, 7) == "hog 150000, other 50000");
  }
  SECTION("and loses them if it runs into a hole") {
    story.add(200'010, 0, Lost{{200'010_us, 200'015_us}, 1}).run(200'016, 0, 7, preempted).end(200'020);
    CHECK(blame_of(story, 7).empty());
  }
}

TEST_CASE("behind thousands of runnable threads the parts still add up, and name the hog", "[sched]") {
  constexpr int crowd = 2000;
  constexpr int rounds = 6;
  Story story;
  cast(story);
  std::int64_t us = 0;
  for (int round = 0; round < rounds; ++round) {
    for (int tid = 100; tid < 100 + crowd; ++tid) story.run(us++, 0, tid, preempted);
    story.run(us, 0, 8, preempted);
    us += crowd;
  }
  story.end(us);
  Blame blame(story.timeline());
  story.play({&blame});
  std::size_t pairs = 0;
  for (const Thread* thread : story.timeline().threads()) pairs += blame.split(*thread).shares.size();
  CHECK(pairs < crowd * crowd / 8);
  for (const int tid : {100, 1000, 99 + crowd}) {
    const Split split = blame.split(thread_of(story, tid));
    CHECK(split.total == 1_us * (us - (tid - 100) - rounds));
    CHECK(split.estimated);

    const auto hog = std::find_if(split.shares.begin(), split.shares.end(), [](const Share& share) {
      return share.thread != nullptr && share.thread->tid == Tid{8};
    });
    REQUIRE(hog != split.shares.end());
    CHECK(hog->time.seconds() == Approx((1_us * crowd * rounds).seconds()).epsilon(0.1));
  }
}

}  // namespace
}  // namespace tsuite::sched
