#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

constexpr std::string_view small_trace =
    "<idle>-0 [000] d..2. 10.000000: sched_waking: comm=app pid=7 prio=120 target_cpu=000\n"
    "<idle>-0 [000] d..2. 10.000003: sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R "
    "==> "
    "next_comm=app next_pid=7 next_prio=120\n";

TEST_CASE("every command has help, with examples, in 100 columns", "[cli]") {
  const std::string overview = run_tsuite({"--help"}).out;
  const std::size_t start = overview.find("Commands:\n") + 10;
  const std::string list = overview.substr(start, overview.find("\n\n", start) - start);
  REQUIRE(split(list, '\n').size() >= 19);
  for (const std::string_view entry : split(list, '\n')) {
    std::vector<std::string> words;
    for (const std::string_view word : split(entry.substr(0, entry.find("  ", 2)), ' '))
      words.emplace_back(word);
    const std::string name = join(words, " ");
    words.emplace_back("--help");
    const Outcome help = run_tsuite(words);
    CAPTURE(name);
    CHECK(help.status == 0);
    CHECK(contains(help.out.substr(help.out.find("\nExamples:\n")), "tsuite " + name));
    const std::string both = help.out + overview;
    for (const std::string_view line : split(both, '\n')) {
      if (display_width(line) > 100) FAIL_CHECK(line);
    }
  }
  CHECK(run_tsuite({"--version"}).out.starts_with("tsuite 0."));
}

TEST_CASE("wrong usage is status 2, with the cause and a hint", "[cli]") {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"shed", "there is no command \"shed\""},
      {"sched latncy", "there is no command \"sched latncy\""},
      {"sched latency --bogus", "unrecognised option '--bogus'"},
      {"sched latency -d soon", "--duration cannot be \"soon\""},
      {"sched latency -d 0", "the duration is zero"},
      {"sched latency make", "\"make\" was not expected here"},
      {"sched latency -i x -d 1", "-i reads a file, so there is nothing to run or to time"},
      {"sched latency -i x --time 5,4", "--time cannot be \"5,4\""},
      {"sched latency -a -p 1", "-a asks for the whole machine, and another option for a part of it"},
      {"sched latency -o x.svg", "this report cannot be written as svg, as x.svg suggests"},
      {"offcpu -p redis", "--pid cannot be \"redis\""},
      {"offcpu --", "no command follows --"},
  };
  const TempDir folder;
  for (const auto& each : cases) {
    const std::vector<std::string_view> words = split(each.first, ' ');
    const Outcome outcome = run_tsuite({words.begin(), words.end()}, {}, folder.path());
    CAPTURE(each.first, outcome.err);
    CHECK(outcome.status == 2);
    CHECK(outcome.err.starts_with("tsuite: error: " + std::string(each.second) + "\ntsuite: hint: "));
  }
}

TEST_CASE("a filter that matches nothing is an error, not an empty report", "[cli]") {
  const auto error = [](const char* option, const char* value) {
    const Outcome outcome = run_tsuite({"sched", "latency", "-i", "-", option, value}, small_trace);
    CHECK((outcome.status == 1 && outcome.out.empty()));
    return outcome.err.substr(0, outcome.err.find('\n'));
  };
  CHECK(error("-p", "99") == "tsuite: error: no thread in the trace matches -p 99");
  CHECK(error("--time", "20,30") == "tsuite: error: --time lies outside the trace");
  CHECK(error("-C", "5") == "tsuite: error: there is no CPU 5 in the trace");
  CHECK(error("--cgroup", "/web") == "tsuite: error: the trace has no cgroups");
}

TEST_CASE("a report reads ./tsuite.data, says so, and never overwrites it", "[cli]") {
  const TempDir folder;
  const std::string recording = folder.write("tsuite.data", small_trace);
  const Outcome outcome = run_tsuite({"sched", "latency", "-o", "report.json"}, {}, folder.path());
  CHECK(outcome.err == "tsuite: reading ./tsuite.data\n");
  const Json report = Json::parse(read_file(folder.file("report.json")).value());
  CHECK(report["threads"].items().at(0)["delay"]["total_ns"].integer() == 3000);
  CHECK(run_tsuite({"sched", "latency", "-o", recording}, {}, folder.path()).status == 2);
  CHECK(read_file(recording) == small_trace);
}

}  // namespace
}  // namespace tsuite::test
