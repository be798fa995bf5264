// Missing switches are always counted, and warned of when their unknown time could change the answer.
#include <algorithm>

#include "common/render/report/output.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/story.hpp"

namespace tsuite::test {
namespace {

/// Thread 7 runs for half of each millisecond, for 100 ms of a second.
struct Steady : Story {
  Steady() {
    thread(7, "worker").thread(8, "hidden").begin(0).run(0, 1, 0);
    for (int ms = 0; ms < 100; ++ms) run(ms * 1000, 0, 7).run(ms * 1000 + 500, 0, 0);
  }

  /// The thread gets CPU 1, and is not seen to leave it.
  void lose_switch_out(int tid, std::int64_t us) {
    run(us, 1, tid).place(1, 0).run(us + 10, 1, 9).run(us + 20, 1, 0);
  }

  bool warns() {
    end(1'000'000).play({});
    const TempDir folder;
    Output({folder.file("report"), Format::json}).write_report({}, timeline().summary());
    const Json trace = Json::parse(read_file(folder.file("report")).value())["trace"];
    CHECK(trace["doubts"]["broken_chains"].integer() >= 1);
    CHECK_FALSE(trace.has("cost"));
    const auto is_it = [](const std::string& text) { return text.find("switch") != text.npos; };
    const bool warned = std::ranges::any_of(timeline().summary().warning_texts(), is_it);
    CHECK(is_it(trace["warnings"].dump()) == warned);
    return warned;
  }
};

TEST_CASE("a missing switch gets a warning once its unknown time is 2% of the window", "[timeline]") {
  Steady story;
  if (GENERATE(false, true)) story.scope.target.tids = {LocalTid{7}};
  const std::int64_t unknown = GENERATE(19'000, 21'000);
  story.lose_switch_out(7, 200'000);
  story.run(200'000 + unknown, 0, 7).run(300'000, 0, 0);
  CHECK(story.warns() == (unknown > 20'000));
}

TEST_CASE("a thread that hardly runs matters only if it was asked about", "[timeline]") {
  Steady story;
  const bool asked = GENERATE(false, true);
  if (asked) story.scope.target.tids = {LocalTid{8}};
  story.lose_switch_out(8, 200'000);
  CHECK(story.warns() == asked);
}

TEST_CASE("a long run whose switch-in is missing gets a warning", "[timeline]") {
  Steady story;
  story.place(1, 8).run(900'000, 1, 0);
  CHECK(story.warns());
}

TEST_CASE("switches that are often missing get a warning, however short their time", "[timeline]") {
  Steady story;
  for (int count = 0; count < 40; ++count) story.lose_switch_out(8, 990'000 + count * 30);
  CHECK(story.warns());
}

}  // namespace
}  // namespace tsuite::test
