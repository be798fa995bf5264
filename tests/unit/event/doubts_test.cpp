#include <set>

#include "common/base/file.hpp"
#include "common/event/doubt_table.hpp"
#include "common/timeline/doubt_ledger.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"

namespace tsuite::test {
namespace {

std::vector<std::string> texts_of(const std::vector<Warning>& warnings) {
  Catalog catalog;
  DoubtLedger ledger;
  for (const Warning& warning : warnings) ledger.add(warning.for_stream(catalog), catalog);
  TraceSummary summary;
  ledger.write_to(summary, {});
  return summary.warning_texts();
}

TEST_CASE("A doubt agrees with its count, after counts have added up", "[doubts]") {
  std::vector<Warning> warnings;
  count_doubt(warnings, "lost_samples", 0);
  CHECK(warnings.empty());
  const std::string rest =
      " lost, so some stacks are missing; trace with a larger --buffer-size, such as 64M";
  count_doubt(warnings, "lost_samples", 1);
  CHECK(texts_of(warnings) == std::vector{"1 stack sample was" + rest});
  count_doubt(warnings, "lost_samples", 1);
  CHECK(texts_of(warnings) == std::vector{"2 stack samples were" + rest});
}

TEST_CASE("A recording's own wording is kept, and put in the singular where the table knows it", "[doubts]") {
  CHECK(Warning{"unparsed_lines", 1, "lines were not understood; the first is line 7"}.text() ==
        "1 line was not understood; the first is line 7");
  CHECK(Warning{"unparsed_lines", 1, "odd lines"}.text() == "1 odd lines");
  CHECK(Warning{"from_a_newer_tsuite", 1, "things"}.text() == "1 things");
}

TEST_CASE("A doubt's details stay text", "[doubts]") {
  CHECK(doubt("other_counters", "<a|b> {}").text() ==
        "the trace also has samples of <a|b> {}: choose with -e");
}

TEST_CASE("Each row of the table of doubts is well made, and named in the manual", "[doubts]") {
  const std::string manual = read_file(source_file("docs/troubleshooting.md")).value_or("") +
                             read_file(source_file("docs/formats.md")).value_or("");
  std::set<std::string_view> keys;
  for (const DoubtKind& kind : doubt_table) {
    CAPTURE(kind.key);
    CHECK(keys.insert(kind.key).second);
    const auto count = [&](char mark) { return std::ranges::count(kind.text, mark); };
    CHECK(count('<') == count('|'));
    CHECK(count('<') == count('>'));
    CHECK(kind.text.find('<', kind.text.find('{')) == std::string_view::npos);
    const std::string name(kind.key.substr(0, kind.key.find(':')));
    CHECK(manual.find("`" + name + "`") != std::string::npos);
  }
}

}  // namespace
}  // namespace tsuite::test
