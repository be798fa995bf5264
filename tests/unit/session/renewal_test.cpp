#include "session/renewal.hpp"

#include "tests/support/catch.hpp"

namespace tsuite {
namespace {

constexpr int never = -1;

/// The periods at this size until the trace is ended.
int periods_at(GrowthRule& rule, std::uint64_t mib, int most = 10'000) {
  for (int period = 1; period <= most; ++period) {
    if (rule.ends_trace(mib << 20U)) return period;
  }
  return never;
}

TEST_CASE("a trace is ended by growth that lasts", "[renewal]") {
  GrowthRule rule(std::nullopt);
  CHECK(periods_at(rule, 30) == never);
  CHECK(periods_at(rule, 45) == never);
  CHECK(periods_at(rule, 200, 2) == never);
  CHECK(periods_at(rule, 30) == never);
  CHECK(periods_at(rule, 46) == 3);
  CHECK(periods_at(rule, 35) == never);
}

TEST_CASE("a trace that began in a storm does not keep that size for good", "[renewal]") {
  GrowthRule rule(std::nullopt);
  REQUIRE(periods_at(rule, 30) == never);
  REQUIRE(periods_at(rule, 130) == 3);
  CHECK(periods_at(rule, 130) == 24);
  SECTION("the storm has passed") { CHECK(periods_at(rule, 32) == never); }
  SECTION("the machine now needs that much") {
    CHECK(periods_at(rule, 130) == 120);
    CHECK(periods_at(rule, 130) == 720);
    CHECK(periods_at(rule, 130) == never);
  }
}

}  // namespace
}  // namespace tsuite
