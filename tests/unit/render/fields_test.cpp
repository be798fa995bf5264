#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/render/report/output.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"

namespace tsuite::test {
namespace {

struct Waiter {
  ThreadName name;
  std::optional<Nanos> longest;
  int waits = 0;
};

Fields describe(const Waiter& waiter) {
  return Fields()
      .add("comm", "THREAD", waiter.name.comm)
      .add("tid", "TID", Cell::tid(waiter.name))
      .group("delay", Fields().add("count", "WAITS", waiter.waits).add("max_ns", "MAX", waiter.longest))
      .add("waited", waiter.waits > 0)
      .json_only("stack", std::vector<std::string>{"main"});
}

const std::vector<Waiter> waiters = {{{.tid = 7, .comm = "web"}, 1500_us, 2},
                                     {{.tid = 1440, .host_ids = true}, std::nullopt, 0}};

std::string written(const std::vector<Waiter>& rows, const ReportStyle& style, bool pid_namespace = false) {
  const TempDir folder;
  Output output({folder.file("out"), style.format, style.row_limit});
  if (pid_namespace) output.expect_host_ids();
  Report report{.style = output.report_style()};
  report.list({.key = "threads", .row_noun = "threads", .totals = Fields().add("delay_count", "WAITS", 2)},
              rows, describe);
  output.write_report(std::move(report), {});
  return read_file(folder.file("out")).value_or("");
}

TEST_CASE("One declaration of a row gives the table, CSV and JSON", "[render]") {
  CHECK(written(waiters, {Format::table}, true) ==
        "THREAD    TID  WAITS      MAX\n"
        "web         7      2  1.50 ms\n"
        "-       1440*      0        -\n"
        "total              2\n"
        "\n"
        "* The host's id: the thread has none in this PID namespace.\n");
  CHECK(written(waiters, {Format::csv}, true) ==
        "comm,tid,delay_count,delay_max_ns,waited,host_ids\n"
        "web,7,2,1500000,1,\n"
        ",1440,0,,0,tid\n");
  CHECK(Json::parse(written(waiters, {Format::json}))["threads"].dump() ==
        R"([{"comm":"web","tid":7,"host_ids":false,"delay":{"count":2,"max_ns":1500000},"waited":true,)"
        R"("stack":["main"]},{"comm":null,"tid":1440,"host_ids":true,"delay":{"count":0,"max_ns":null},)"
        R"("waited":false,"stack":["main"]}])");
}

TEST_CASE("A list keeps to the row limit in each format, and has its headings when it is empty", "[render]") {
  CHECK(written(waiters, {Format::table, 1}) ==
        "THREAD  TID  WAITS      MAX\n"
        "web       7      2  1.50 ms\n"
        "... 1 more thread (-E 2 shows all)\n"
        "total            2\n");
  CHECK(written(waiters, {Format::csv, 1}) ==
        "comm,tid,delay_count,delay_max_ns,waited\nweb,7,2,1500000,1\n");
  CHECK(Json::parse(written(waiters, {Format::json, 1}))["threads"].items().size() == 1);
  CHECK(written({}, {Format::csv}) == "comm,tid,delay_count,delay_max_ns,waited\n");
}

TEST_CASE("A document is given the trace's warnings and the report's", "[render]") {
  const TempDir folder;
  Output output({folder.file("out"), Format::svg});
  output.write_report({.document = [](const TraceSummary& trace) { return join(trace.warning_texts(), "|"); },
                       .warnings = {{.message = "own"}}},
                      {.warnings = {{.message = "traced"}}});
  CHECK(read_file(folder.file("out")) == "traced|own");
}

}  // namespace
}  // namespace tsuite::test
