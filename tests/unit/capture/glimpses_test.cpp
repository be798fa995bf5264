// When a frugal capture has its perf events open.
#include "common/capture/perf/glimpses.hpp"

#include <set>
#include <vector>

#include "tests/support/catch.hpp"

namespace tsuite {
namespace {

using Phase = Glimpses::Phase;

struct Machine {
  /// Returns the share of the time for which the events were open. `load` is in units of the busy rate.
  double pass(Nanos length, double load) {
    constexpr Nanos step = 10_ms;
    Nanos open;
    for (const Nanos end = now + length; now < end; now += step) {
      const Phase before = glimpses.phase();
      glimpses.count(now, static_cast<std::uint64_t>(load * Glimpses::busy_rate * step.seconds()));
      if (glimpses.review(now) != Phase::closed) open += step;
      if (before == Phase::closed && glimpses.phase() != before) openings.push_back(now);
      // Before and after the time without stacks, some must be taken that can stand for it.
      REQUIRE((before == glimpses.phase() || before == Phase::open || glimpses.phase() == Phase::open));
    }
    return ratio(open, length);
  }

  Glimpses glimpses;
  Nanos now = 100_s;
  std::vector<Nanos> openings;
};

TEST_CASE("stacks are taken an eighth of the time while a CPU is busy, and else always", "[capture]") {
  Machine machine;
  CHECK(machine.pass(10_s, 0.8) == 1);
  CHECK(machine.glimpses.phase() == Phase::steady);
  CHECK(machine.pass(200_s, 3) == Approx(0.125).margin(0.015));
  CHECK(machine.pass(200_s, 0.8) == Approx(0.125).margin(0.015));
  machine.pass(250_ms, 0.3);
  CHECK(machine.pass(10_s, 0.3) == 1);
  CHECK(machine.glimpses.phase() == Phase::steady);
}

TEST_CASE("glimpses keep step with no job that runs once a second", "[capture]") {
  Machine machine;
  machine.pass(200_s, 3);
  std::set<std::int64_t> tenths;
  for (const Nanos opening : machine.openings) tenths.insert(opening.count() / (100_ms).count() % 10);
  CHECK(tenths.size() == 10);
}

TEST_CASE("events that are slow to open are opened less often, for the same share", "[capture]") {
  Machine machine;
  machine.glimpses.opened_in(30_ms);
  CHECK(machine.pass(1500_s, 3) == Approx(0.125).margin(0.015));
  CHECK(ratio(30_ms * std::ssize(machine.openings), 1500_s) < 0.0025);
}

}  // namespace
}  // namespace tsuite
