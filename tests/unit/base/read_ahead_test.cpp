#include "common/event/read_ahead.hpp"

#include <atomic>
#include <random>
#include <thread>

#include "common/base/error.hpp"
#include "common/event/catalog.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

/// Event N is at N ns and is named "N". They come in batches of random sizes.
class Counting final : public Source {
 public:
  enum class End : std::uint8_t { clean, error };

  Counting(Catalog& catalog, std::int64_t count, End end, std::atomic<std::int64_t>& made)
      : catalog_(catalog), count_(count), end_(end), made_(made) {}

  const TraceInfo& info() const override { return info_; }

  std::span<const Event> next() override {
    batch_.clear();
    for (auto size = 1 + random_() % 700; size > 0 && made_ < count_; --size) {
      batch_.push_back({.time = Nanos(made_), .payload = Other{catalog_.intern(std::to_string(made_))}});
      ++made_;
    }
    if (batch_.empty() && end_ == End::error) throw Error("it broke", "mend it");
    if (batch_.empty()) info_.kernel = "known at the end";
    return batch_;
  }

 private:
  Catalog& catalog_;
  std::int64_t count_;
  End end_;
  std::atomic<std::int64_t>& made_;
  TraceInfo info_;
  std::vector<Event> batch_;
  std::minstd_rand random_{7};
};

/// Counts the events that are in their place and have their name.
void count_right(Source& source, const Catalog& catalog, std::int64_t& right) {
  for (auto batch = source.next(); !batch.empty(); batch = source.next()) {
    for (const Event& event : batch) {
      if (event.time == Nanos(right) && catalog.name(event.as<Other>()->name) == std::to_string(right))
        ++right;
    }
  }
}

TEST_CASE("reading ahead yields every event in order, and then the source's end", "[read_ahead]") {
  const std::int64_t count = GENERATE(0, 1, 1024, 60'000);
  const Counting::End end = GENERATE(Counting::End::clean, Counting::End::error);
  Catalog catalog;
  std::atomic<std::int64_t> made = 0;
  const auto source = read_ahead(std::make_unique<Counting>(catalog, count, end, made));
  std::int64_t right = 0;
  if (end == Counting::End::error) {
    CHECK_THROWS_AS(count_right(*source, catalog, right), Error);
  } else {
    count_right(*source, catalog, right);
    CHECK(source->info().kernel == "known at the end");
    CHECK(source->next().empty());
  }
  CHECK(right == count);
}

TEST_CASE("reading ahead stays near its user, and stops when that gives up", "[read_ahead]") {
  Catalog catalog;
  std::atomic<std::int64_t> made = 0;
  auto source = read_ahead(std::make_unique<Counting>(catalog, INT64_MAX, Counting::End::clean, made));
  CHECK_FALSE(source->next().empty());
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  source.reset();
  CHECK(made < 50'000);
}

}  // namespace
}  // namespace tsuite::test
