#include "common/render/report/output.hpp"

#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"

namespace tsuite::test {
namespace {

const std::vector<Column> columns{
    {"thread", "comm", Column::Align::left}, {"", "tid"}, {"delay", "delay_ns"}};

Row row(std::string_view name, std::optional<Nanos> delay) { return {{name, 7, delay}}; }

TEST_CASE("durations have three digits in their own unit", "[render]") {
  CHECK(format_duration(870_ns) == "870 ns");
  CHECK(format_duration(9996_ns) == "10.0 us");
  CHECK(format_duration(999'600_ns) == "1.00 ms");
  CHECK(format_duration(329_ms) == "329 ms");
  CHECK(format_duration(7200_s) == "7200 s");
  CHECK(format_timestamp(15_s + 95'474_us) == "15.095474");
}

TEST_CASE("hostile names stay text", "[render]") {
  CHECK(printable("a\x1b[31m\n\xc2\x9b \xe2\x82 é") == R"(a\x1b[31m\x0a\xc2\x9b \xe2\x82 é)");
  CHECK(xml_escaped("<script>&\"") == "&lt;script&gt;&amp;&quot;");
  CHECK(csv_field("=1+1") == "'=1+1");
  CHECK(csv_field("a,\"b\"") == R"("a,""b""")");
  CHECK(csv_field("") == "\"\"");
  CHECK(Json("\x1b\xc2\x9b\xe2\x82").dump() == R"("\u001b\u009b\ufffd\ufffd")");
  CHECK(shortened("日本語の名前", 7) == "日本..");
}

TEST_CASE("a table fits its width, and says what it left out", "[render]") {
  const Table table{.columns = columns,
                    .rows = {row("a very long name indeed", 1500_us), row("b", std::nullopt), row("c", 0_ns)},
                    .row_noun = "threads"};
  CHECK(render_table(table, {.width = 20, .max_rows = 2}) ==
        "THREAD         DELAY\n"
        "a very lo..  1.50 ms\n"
        "b                  -\n"
        "... 1 more thread (-E 3 shows all)\n");
  CHECK(render_csv(table, std::nullopt) ==
        "comm,tid,delay_ns\na very long name indeed,7,1500000\nb,7,\nc,7,0\n");
}

TEST_CASE("streamed rows make one JSON object", "[render]") {
  const TempDir folder;
  const auto rows = GENERATE(as<std::size_t>(), 0, 5000);
  Output output({.path = folder.file("out"), .format = Format::json});
  RowStream stream(output, "rows", columns);
  for (std::size_t i = 0; i < rows; ++i)
    stream.add(Fields().add("comm", "worker").add("tid", 7).add("delay_ns", 3_ns));
  output.write_report({.warnings = {{"odd", 2, "things were odd"}}},
                      {.window = {1_s, 3_s}, .lost_uncounted = true});
  const Json json = Json::parse(read_file(folder.file("out")).value());
  CHECK(json["rows"].items().size() == rows);
  CHECK(json["trace"].dump() ==
        R"({"start_ns":1000000000,"duration_ns":2000000000,"cpus":0,"events":0,"lost_events":null,)"
        R"("warnings":["2 things were odd"],"doubts":{"odd":2}})");
}

TEST_CASE("a report does not follow another user's link", "[render]") {
  const TempDir folder;
  const std::string link = folder.file("off.svg");
  REQUIRE(symlink(folder.write("victim", "precious").c_str(), link.c_str()) == 0);
  if (lchown(link.c_str(), 65534, 65534) != 0) {
    skip("only root can give a link away");
    return;
  }
  CHECK_THROWS_AS(Output({.path = link}), Error);
}

TEST_CASE("a run that fails leaves an earlier report as it was, and no empty one", "[render]") {
  const TempDir folder;
  const std::string earlier = folder.write("earlier", "an earlier report");
  { const Output unused({.path = earlier}); }
  { const Output unused({.path = folder.file("new")}); }
  CHECK(read_file(earlier) == "an earlier report");
  CHECK_FALSE(path_exists(folder.file("new")));
  Output({.path = earlier}).write_report({.notes = {"short"}}, {});
  CHECK(read_file(earlier) == "short\n");
}

}  // namespace
}  // namespace tsuite::test
