#include <algorithm>
#include <cmath>
#include <random>

#include "common/base/histogram.hpp"
#include "common/base/strings.hpp"
#include "common/event/catalog.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("durations, sizes and ranges are read exactly", "[base]") {
  CHECK(parse_duration("10") == 10_s);
  CHECK(parse_duration("500ms") == 500_ms);
  CHECK(parse_duration("2m") == 120_s);
  CHECK(parse_duration(".5") == 500_ms);
  CHECK(parse_duration("26186.336630123") == Nanos(26'186'336'630'123));
  CHECK(parse_duration("7", 1_us) == 7_us);
  for (const char* bad : {"", ".", "-1", "1.2.3", "5 s", "ms", "1e3", "99999999999h"})
    CHECK_FALSE(parse_duration(bad));
  CHECK(parse_size("64K") == 65536U);
  CHECK(parse_size("1.5mib") == 1572864U);
  CHECK_FALSE(parse_size("12Q"));
  CHECK(parse_ranges("4,0-2,1\n", 7) == std::vector<std::uint32_t>{0, 1, 2, 4});
  for (const char* bad : {"", "3-1", "8", "1-", "a"}) CHECK_FALSE(parse_ranges(bad, 7));
}

TEST_CASE("percentiles of merged histograms are within 1.6% of the truth", "[base]") {
  const auto count = GENERATE(as<std::size_t>(), 1, 50, 300, 20'000);
  std::mt19937_64 random(count);
  std::vector<Nanos> values;
  Histogram one;
  Histogram other;
  Nanos total;
  for (std::size_t i = 0; i < count; ++i) {
    total += values.emplace_back(static_cast<std::int64_t>(random() >> (24 + random() % 40)));
    (i % 4 == 0 ? one : other).add(values.back());
  }
  one.merge(other);
  std::sort(values.begin(), values.end());
  CHECK((one.count() == count && one.total() == total && one.min() == values.front() &&
         one.max() == values.back()));
  for (const double percent : {1.0, 50.0, 99.0, 100.0}) {
    const Nanos truth =
        values[static_cast<std::size_t>(std::ceil(percent * static_cast<double>(count) / 100)) - 1];
    CHECK(one.percentile(percent)->seconds() == Approx(truth.seconds()).epsilon(count <= 50 ? 0 : 0.016));
  }
  for (const Histogram::Bar& bar : one.bars()) {
    const auto inside = [&](Nanos value) { return Span{bar.low, bar.high}.contains(value); };
    CHECK(static_cast<std::int64_t>(bar.count) == std::count_if(values.begin(), values.end(), inside));
  }
  CHECK_FALSE(Histogram().percentile(50));
}

TEST_CASE("the catalog keeps each thing once, however many there are", "[base]") {
  Catalog catalog;
  CHECK(catalog.intern("") != NameId::none);
  const auto stack_at = [&](std::uint64_t address) {
    const std::vector<FrameId> frames{
        catalog.intern(Frame{.address = address, .module = catalog.intern("/lib/libc.so.6")})};
    return catalog.intern(Stack{frames, Stack::Quality::truncated});
  };
  const StackId first = stack_at(0x10);
  for (std::uint64_t address = 1; address <= 20'000; ++address) stack_at(address << 12U);
  CHECK(stack_at(0x10) == first);
  CHECK(raw(stack_at(0x11)) == 20'002);
  CHECK(catalog.labels(first) == std::vector<std::string>{"[truncated]", "libc.so.6+0x10"});
}

}  // namespace
}  // namespace tsuite::test
