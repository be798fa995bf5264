// --baseline, on runs whose differences are known.
#include <fmt/core.h>

#include "common/base/ranges.hpp"
#include "tests/golden/page/ledger.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

/// The verdict on the row with this innermost function, and its milliseconds in a second before and after.
std::string verdict_at(const Json& report, std::string_view function) {
  for (const Json& row : report["baseline"]["rows"].items()) {
    if (row["site"].is_null() || !row["site"].text().starts_with(function)) continue;
    return fmt::format("{} {} {}", row["verdict"].text(), row["baseline_per_second_ns"].integer() / 1'000'000,
                       row["per_second_ns"].integer() / 1'000'000);
  }
  return "no row";
}

TEST_CASE("A baseline of another length tells what is better, worse, new and gone", "[baseline]") {
  Words words = GENERATE(Words{"why"}, Words{"lock", "report"}, Words{"offcpu"});
  CAPTURE(words);
  const LedgerFile slow({.rounds = 20, .hold_us = 6'000});
  const LedgerFile fixed({.rounds = 80, .hold_us = 1'500, .cache_us = 1'000});
  const auto compared = [&](const LedgerFile& before, const LedgerFile& after) {
    Words all = words;
    return after.report(append(all, {"--baseline", before.path()}));
  };
  const Json forwards = compared(slow, fixed);
  CHECK(verdict_at(forwards, "post_entry") == "better 600 150");
  CHECK(verdict_at(forwards, "read_cache") == "new 0 100");
  CHECK(forwards["baseline"]["duration_ns"].integer() == 200'000'000);
  const Json backwards = compared(fixed, slow);
  CHECK(verdict_at(backwards, "post_entry") == "worse 150 600");
  CHECK(verdict_at(backwards, "read_cache") == "gone 100 0");
  CHECK(verdict_at(compared(slow, LedgerFile({.rounds = 80})), "post_entry") == "same 600 600");

  // JSON only gains a member, and the baseline's warnings.
  CHECK(fixed.report(words).set("baseline", forwards["baseline"]).set("trace", forwards["trace"]).dump() ==
        forwards.dump());
  const std::string table = fixed.run(append(words, {"--baseline", slow.path()})).out;
  CAPTURE(table);
  CHECK(contains(table, "in the baseline (200 ms) and now (800 ms)"));
  CHECK(contains(table, "-75%"));
}

TEST_CASE("More sleep after a fix is not called worse", "[baseline]") {
  const LedgerFile slow({.hold_us = 6'000});
  const LedgerFile fixed({.hold_us = 1'500});
  CHECK(verdict_at(fixed.report({"offcpu", "--baseline", slow.path()}), "rest") == "more 270 720");
  CHECK(verdict_at(fixed.report({"why", "--baseline", slow.path()}), "rest") == "no row");
}

TEST_CASE("A finding that is no wait is compared too", "[baseline]") {
  const auto spinner = [](Nanos stolen_in_a_step) {
    Story story;
    story.info.features.add(Feature::cpu_times);
    story.thread(1, "spinner").begin(0).run(0, 0, 1);
    for (std::int64_t step = 0; step <= 10; ++step)
      story.add(100'000 * step, 0, CpuTimes{.stolen = stolen_in_a_step * step});
    return LedgerFile(story.end(1'000'000));
  };
  const LedgerFile before = spinner(60_ms);
  const Json row =
      spinner(30_ms).report({"why", "--baseline", before.path()})["baseline"]["rows"].items().at(0);
  CHECK(row["kind"].text() == "interrupts");
  CHECK(row["verdict"].text() == "better");
  CHECK(row["per_second_ns"].number() == Approx(300e6).epsilon(0.15));
}

TEST_CASE("A wait that only lost its stacks is not called gone", "[baseline]") {
  Story story;
  Ledger().tell(story);
  for (Event& event : story.events) {
    if (event.as<Switch>() == nullptr || event.tid != Tid{11}) continue;
    event.stack = StackId::none;
    event.call = CallId::none;
  }
  const LedgerFile before;
  Words words = GENERATE(Words{"why"}, Words{"lock", "report"}, Words{"offcpu"});
  CAPTURE(words);
  CHECK(verdict_at(LedgerFile(story).report(append(words, {"--baseline", before.path()})), "post_entry") ==
        "unsure 600 0");
}

TEST_CASE("The difference is a flame graph, scaled to the later run", "[baseline]") {
  const LedgerFile slow({.rounds = 20, .hold_us = 6'000});
  const LedgerFile fixed({.rounds = 80, .hold_us = 1'500});
  const auto picture = [&](Words words) {
    return fixed.run(append(words, {"--baseline", slow.path(), "--format", "svg"})).out;
  };
  for (const Words& words : {Words{"why"}, Words{"lock", "report"}, Words{"offcpu"}})
    CHECK(contains(picture(words), "480 ms \u2192 120 ms, -75.0%"));
  CHECK(contains(picture({"cpu", "report"}), "80.0 ms \u2192 80.0 ms"));
}

TEST_CASE("A baseline keeps to its own target, and says when the two are unlike", "[baseline]") {
  const LedgerFile process;
  const LedgerFile machine({.targeted = false});
  const auto doubts = [&](Words words) {
    return process.report(append(words, {"--baseline", machine.path()}))["trace"]["doubts"];
  };
  CHECK(doubts({"why"}).has("unlike_targets"));
  CHECK(!doubts({"why", "-p", "10"}).has("unlike_targets"));
  const Json halves =
      process.report({"why", "--time", "1.2,", "--baseline", process.path(), "--baseline-time", ",1.1"});
  CHECK(halves["baseline"]["duration_ns"].integer() == 100'000'000);
  CHECK(verdict_at(halves, "post_entry") == "same 600 600");
}

TEST_CASE("A baseline that cannot be used is refused, with the reason", "[baseline]") {
  const LedgerFile file;
  const Outcome missing = file.run({"why", "--baseline", file.path() + ".none"});
  CHECK(missing.status == 1);
  CHECK(contains(missing.err, "in the baseline"));
  CHECK(file.run({"offcpu", "--baseline", file.path(), "--format", "folded"}).status == 2);
  CHECK(file.run({"lock", "report", "--baseline-time", "1,2"}).status == 2);
}

}  // namespace
}  // namespace tsuite::test
