// Sets of ids as ranges, and the crowds that are made of them.
#include "common/capture/perf/crowd.hpp"

#include <functional>
#include <random>
#include <set>

#include "tests/support/catch.hpp"

namespace tsuite {
namespace {

TEST_CASE("ranges of ids behave as sets", "[capture]") {
  std::mt19937 random(GENERATE(range(1U, 20U)));
  const auto some_ids = [&] {
    std::set<Tid> ids;
    for (auto left = random() % 60; left > 0; --left) ids.insert(Tid{static_cast<int>(random() % 100)});
    return ids;
  };
  const auto as_ranges = [](const std::set<Tid>& ids) {
    return ranges_of(std::vector(ids.begin(), ids.end()));
  };
  const std::set<Tid> one = some_ids();
  const std::set<Tid> other = some_ids();
  std::set<Tid> either = one;
  either.insert(other.begin(), other.end());
  std::set<Tid> both = one;
  std::erase_if(both, [&](Tid id) { return !other.contains(id); });

  const TidRanges ranges = as_ranges(one);
  CHECK(in_either(ranges, as_ranges(other)) == as_ranges(either));
  CHECK(in_both(ranges, as_ranges(other)) == as_ranges(both));
  CHECK(in_either(ranges, ranges_without(ranges)) == TidRanges{TidRange()});
  CHECK(bridged(ranges, 4).size() <= 4);
  CHECK(in_both(bridged(ranges, 4), ranges) == ranges);
  std::set<Tid> found;
  for (int id = -1; id <= 100; ++id) {
    if (in_ranges(ranges, Tid{id})) found.insert(Tid{id});
  }
  CHECK(found == one);
}

/// A Crowd whose limit is 10,000 stacks a second.
struct Watched {
  /// `thread_at` gives the thread of each event, from its number.
  void pass(Nanos length, std::int64_t rate, const std::function<int(int)>& thread_at) {
    int number = 0;
    for (const Nanos end = now + length; now < end; now += 1_s / rate) {
      const Tid thread{thread_at(number++)};
      crowd.contains(thread) ? crowd.count_members(1) : crowd.count_outsider(thread, now);
      crowd.review(now, 10'000, 1);
    }
  }

  Crowd crowd;
  Nanos now = 100_s;
};

TEST_CASE("a busy pool is a crowd for as long as it is busy, and a small one beside it is not", "[capture]") {
  const auto pools = [](int event) { return event % 10 == 0 ? 50 + event / 10 % 5 : 1000 + event % 1999; };
  Watched watched;
  watched.pass(3_s, 8000, pools);
  CHECK(watched.crowd.ranges().empty());
  watched.pass(3_s, 40'000, pools);
  CHECK(watched.crowd.ranges() == TidRanges{{1000, 2998}});
  watched.pass(5_s, 8000, pools);
  CHECK(watched.crowd.contains(Tid{2000}));
  watched.pass(5_s, 2000, pools);
  CHECK(watched.crowd.ranges().empty());
}

TEST_CASE("a crowd that has gone quiet ends, however thinly it is sampled", "[capture]") {
  Watched watched;
  watched.pass(1_s, 40'000, [](int event) { return 1000 + event % 500; });
  REQUIRE(watched.crowd.contains(Tid{1000}));
  for (int second = 0; second < 60; ++second) watched.crowd.review(watched.now += 1_s, 10'000, 50'021);
  CHECK(watched.crowd.ranges().empty());
}

TEST_CASE("a disbanded crowd says so once, and forms again if it is still too busy", "[capture]") {
  const auto pool = [](int event) { return 1000 + event % 500; };
  Watched watched;
  watched.pass(1_s, 40'000, pool);
  watched.crowd.disband();
  CHECK(watched.crowd.review(watched.now, 10'000, 1));
  CHECK(watched.crowd.ranges().empty());
  CHECK_FALSE(watched.crowd.review(watched.now, 10'000, 1));
  watched.pass(1_s, 40'000, pool);
  CHECK(watched.crowd.contains(Tid{1000}));
}

TEST_CASE("short-lived threads make no crowd, and scattered ones take few ranges", "[capture]") {
  Watched watched;
  watched.pass(3_s, 40'000, [](int event) { return 1000 + event / 4; });
  CHECK(watched.crowd.ranges().empty());
  watched.pass(3_s, 40'000, [](int event) { return 1000 + event % 500 * (100 + event % 500); });
  CHECK(watched.crowd.contains(Tid{1000}));
  CHECK(watched.crowd.ranges().size() <= Crowd::most_ranges);
}

}  // namespace
}  // namespace tsuite
