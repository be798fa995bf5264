// Command lines and CPU times, as the capture reads them from /proc.
#include "common/capture/stream/command_lines.hpp"
#include "common/capture/stream/cpu_times.hpp"
#include "tests/support/catch.hpp"

namespace tsuite {
namespace {

TEST_CASE("/proc/stat gives each CPU's interrupts, softirqs and stolen time", "[capture][running]") {
  const std::vector<Event> readings = parse_cpu_times(
      "cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 1 2 3 4 5 6 7 8 0 0\ncpu1 1 2\ncpu3 0 0 0 0 0 0 0 1 0 0\nintr 5 0\n",
      10_ms, 1_s);
  REQUIRE(readings.size() == 2);
  const CpuTimes& first = *readings[0].as<CpuTimes>();
  CHECK((first.interrupts == 60_ms && first.softirqs == 70_ms && first.stolen == 80_ms));
  CHECK(readings[1].cpu == 3);
  CHECK(parse_cpu_times("", 10_ms, 1_s).empty());
}

TEST_CASE("A command line counts only if one program ran all through its reading", "[capture][path]") {
  Catalog catalog;
  const KnownThreads known(false);
  const ThreadInfo rename{.comm = catalog.intern("next")};
  const auto [time, payload, counts] = GENERATE_COPY(table<Nanos, Payload, bool>({{40_us, Exec{}, true},
                                                                                  {40_us, Exit{}, true},
                                                                                  {25_us, Exec{}, false},
                                                                                  {15_us, rename, false},
                                                                                  {15_us, Exit{}, false},
                                                                                  {15_us, Lost{}, false}}));
  CAPTURE(time.count(), payload.index());
  CommandLineMatcher matcher(catalog, known);
  matcher.add({LocalTid{7}, {20_us, 30_us}, "cc big.c"});
  std::vector<Event> events{{.time = 10_us, .tid = Tid{7}, .payload = Exec{}},
                            {.time = time, .tid = Tid{7}, .payload = payload},
                            {.time = 50_us, .payload = Mark{}}};
  matcher.insert_into(events);
  REQUIRE(events.size() == (counts ? 4U : 3U));
  if (!counts) return;
  REQUIRE(events[1].as<CommandLine>() != nullptr);
  CHECK(catalog.name(events[1].as<CommandLine>()->text) == "cc big.c");
  CHECK(events[1].tid == Tid{7});
}

}  // namespace
}  // namespace tsuite
