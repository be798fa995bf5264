// Memory while threads come and go.
#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>

#include "block/latency.hpp"
#include "lock/analysis.hpp"
#include "offcpu/stack_times.hpp"
#include "oncpu/profile/samples.hpp"
#include "sched/latency/latency.hpp"
#include "sched/timehist/timehist.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/churn_story.hpp"
#include "why/analysis/analysis.hpp"

namespace tsuite::test {
namespace {

using Children = ChurnStory::Children;

/// 0 under a sanitizer, which has its own allocator.
std::size_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

struct Forgetful : Observer {
  Dead dead_threads() const override { return Dead::forgotten; }
};

/// A process of its own, which lives from `us` for a microsecond.
void live_briefly(Story& story, std::int64_t us, int tid, std::string_view name) {
  story.add(us, 0, Fork{Tid{tid}, story.catalog.intern(name), Fork::Kind::process});
  story.add(us, 0, Switch{.next = Tid{tid}, .prev_state = TaskState::preempted}).place(0, tid);
  story.add(us + 1, 0, Switch{.next = Tid{1}, .prev_state = TaskState::dead}).place(0, 1);
}

}  // namespace

TEST_CASE("the analyses' memory is flat while threads and processes come and go", "[folding]") {
  ChurnStory story(GENERATE(Children::threads, Children::processes));
  story.scope.most_dead = 200;
  Timeline& timeline = story.timeline();
  sched::Blame blame(timeline);
  why::WhyAnalysis why(timeline, blame);
  sched::LatencyAnalysis latency(timeline, {.grouping = sched::Grouping::cpu});
  sched::RuntimeAnalysis runtimes(timeline);
  lock::LockAnalysis locks(timeline, {.view = lock::View::thread});
  offcpu::StackTimesAnalysis stacks(timeline, {.wakers = true, .wall = true});
  oncpu::SampleCollector samples(timeline, {});
  block::LatencyAnalysis requests(timeline);
  for (Observer* observer : std::initializer_list<Observer*>{&blame, &why, &latency, &runtimes, &locks,
                                                             &stacks, &samples, &requests})
    timeline.add(*observer);

  // Each stretch is longer than one of blame's batches.
  const auto peak_of_a_stretch = [&] {
    std::size_t peak = 0;
    for (int step = 0; step < 80; ++step) {
      story.add_rounds(50);
      timeline.feed(story.events);
      story.events.clear();
      peak = std::max(peak, heap_bytes());
      REQUIRE(timeline.threads().size() < 400);
    }
    return peak;
  };
  peak_of_a_stretch();  // until the tables have their full size
  const std::size_t first = peak_of_a_stretch();
  // 12,000 more, at under 16 bytes each.
  CHECK(peak_of_a_stretch() <= first + 192'000);
}

TEST_CASE("an observer that cannot fold keeps every thread", "[folding]") {
  ChurnStory story(Children::threads);
  story.scope.most_dead = 100;
  story.add_rounds(100);
  Observer keeper;
  Forgetful forgetful;
  story.play({&forgetful, &keeper});
  CHECK(story.timeline().threads().size() == 301);
}

TEST_CASE("heirs are bounded when no two names are alike, and still count every thread", "[folding]") {
  constexpr int count = 4000;
  Story story;
  story.scope.most_dead = 100;
  story.thread(1, "shell").begin(0).run(0, 0, 1);
  for (int number = 0; number < count; ++number) {
    std::string name = std::to_string(number);
    for (char& digit : name) digit = static_cast<char>(digit - '0' + 'a');
    live_briefly(story, 1 + 2 * number, 100 + number, name);
  }
  Forgetful forgetful;
  story.play({&forgetful});
  std::uint64_t threads = 0;
  std::uint64_t nameless = 0;
  for (const Thread* thread : story.timeline().threads()) {
    threads += thread->stands_for();
    if (story.timeline().name_of(thread).comm == "[others]") nameless += thread->folded;
  }
  CHECK(threads == count + 1);
  CHECK(story.timeline().threads().size() < 1100);
  CHECK(nameless > 2900);
}

TEST_CASE("a thread that lived long keeps its row", "[folding]") {
  Story story;
  story.scope.most_dead = 100;
  story.thread(1, "shell").thread(2, "job").begin(0).run(0, 0, 2).run(50, 0, 1, TaskState::dead);
  for (int number = 0; number < 500; ++number) live_briefly(story, 100 + 2 * number, 100 + number, "job");
  Forgetful forgetful;
  story.play({&forgetful});
  CHECK(story.timeline().find(Tid{2}) != nullptr);
  CHECK(story.timeline().find(Tid{100}) == nullptr);
  CHECK(story.timeline().find(Tid{599}) != nullptr);
}

TEST_CASE("numbered names stop growing, and other names go on", "[folding]") {
  Catalog catalog;
  const auto kept_as = [&](const std::string& name) {
    return catalog.name(catalog.intern_thread_name(name));
  };
  for (std::size_t number = 0; number < Catalog::most_numbered_names; ++number)
    kept_as(fmt::format("Thread-{}", number));
  CHECK_FALSE(catalog.has_patterned_names());
  CHECK(kept_as("Thread-999999") == "Thread-*");
  CHECK(kept_as("Thread-7") == "Thread-7");
  CHECK(kept_as("python3") == "python3");
  CHECK(catalog.has_patterned_names());
}

}  // namespace tsuite::test
