#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traces/scenario.hpp"

namespace tsuite::test {
namespace {

std::int64_t sum_of(const Json& rows, std::string_view field) {
  std::int64_t sum = 0;
  for (const Json& row : rows.items()) sum += row[field].integer();
  return sum;
}

Json report_of(const std::string& path, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"cpu", "report", "-i", path, "--format", "json"});
  return run_tsuite(options).json();
}

TEST_CASE("cpu report divides a generated profile's samples as they were made", "[oncpu]") {
  const TempDir folder;
  const std::string path = folder.write("perf.data", profile_file(GENERATE(0, 81, 83)));
  const Json all = report_of(path);
  CHECK(all["counter"].text() == "cycles");
  CHECK(all["idle_samples"].integer() == 100);
  CHECK(all["samples"].integer() == 600);
  CHECK(sum_of(all["functions"], "self_samples") == 600);
  const Json groups = report_of(path, {"--sort", "comm"})["groups"];
  CHECK(groups.items().at(0)["self_samples"].integer() == 400);
  CHECK(sum_of(groups, "self_samples") == 600);
  CHECK(report_of(path, {"--kernel"})["samples"].integer() == 200);
  CHECK(report_of(path, {"--user"})["samples"].integer() == 400);
}

TEST_CASE("cpu report finds the time and the function in a file like simpleperf's", "[oncpu]") {
  const Json report = report_of(TempDir().write("perf.data", simpleperf_file(GENERATE(false, true))));
  CHECK(report["total_ns"].integer() == 52'000'000);
  CHECK(sum_of(report["functions"], "self_ns") == 52'000'000);
  CHECK(report["functions"].items().at(0)["name"].text() == "draw");
}

TEST_CASE("cpu report accounts for every sample of a 32-bit perf.data", with_samples("[oncpu]")) {
  const std::string path = sample_trace("public/perf-3.8-arm32-nosched.data");
  const Json all = report_of(path);
  CHECK(all["counter"].text() == "cycles");
  CHECK(all["samples"].integer() + all["idle_samples"].integer() == 700);
  CHECK(sum_of(all["functions"], "self_samples") == all["samples"].integer());
  CHECK(sum_of(report_of(path, {"--sort", "comm"})["groups"], "self_samples") == all["samples"].integer());
  CHECK(report_of(path, {"--kernel"})["samples"].integer() +
            report_of(path, {"--user"})["samples"].integer() ==
        all["samples"].integer());
}

TEST_CASE("cpu report finds simpleperf's time on the CPU", with_samples("[oncpu]")) {
  const std::string path = sample_trace("public/simpleperf-4.19-arm64-offcpu.data");
  const Json report = report_of(path);
  CHECK(report["total_ns"].integer() == 52'000'000);
  CHECK(sum_of(report["functions"], "self_ns") == 52'000'000);
}

void check_against_itself(const std::string& path) {
  const Json rows = report_of(path, {"--baseline", path})["functions"];
  CHECK(sum_of(rows, "self_samples") > 0);
  for (const Json& row : rows.items())
    CHECK(row["baseline_samples"].integer() == row["self_samples"].integer());
}

TEST_CASE("a compressed profile is no different from itself", "[oncpu]") {
  check_against_itself(TempDir().write("perf.data", profile_file(GENERATE(81, 83))));
}

TEST_CASE("a public compressed profile is no different from itself", with_samples("[oncpu]")) {
  check_against_itself(sample_trace(
      GENERATE("public/perf-zstd-6.5-arm64-nosched.data", "public/perf-pipe-zstd2-x86-nosched.data")));
}

void check_refused(const std::string& path) {
  const Outcome outcome = run_tsuite({"cpu", "report", "-i", path});
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  CHECK(contains(outcome.err, "record"));
}

TEST_CASE("a trace without samples is refused, with the way to record them", "[oncpu]") {
  check_refused(ScenarioFile(Crowd().scenario).path());
}

TEST_CASE("perf's trace without samples is refused", with_samples("[oncpu]")) {
  check_refused(sample_trace("guest/sched-6.12.perf.data"));
}

TEST_CASE("wrong usage of the on-CPU commands is named before anything runs", "[oncpu]") {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"cpu", "report", "--sort", "colour"}, "--sort does not know 'colour'"},
      {{"cpu", "report", "--kernel", "--user"}, "exclude each other"},
      {{"cpu", "report", "-g", "--over-time"}, "different views"},
      {{"cpu", "report", "--annotate", "main", "--format", "svg"}, "--annotate has no form"},
      {{"cpu", "report", "--baseline-time", "1,2"}, "needs --baseline"},
      {{"cpu", "report", "-F", "0"}, "--freq"},
      {{"cpu", "report", "-e", "cycels", "--", "true"}, "no counter called 'cycels'"},
      {{"cpu", "top", "-I", "1ms"}, "at least 100ms"},
      {{"stat", "-e", "cycels", "--", "true"}, "no counter called 'cycels'"},
      {{"stat"}, "nothing to count"},
  };
  for (const auto& [words, message] : cases) {
    const Outcome outcome = run_tsuite(words);
    INFO(message << " | " << outcome.err);
    CHECK(outcome.status == 2);
    CHECK(contains(outcome.err, message));
  }
}

}  // namespace
}  // namespace tsuite::test
