// The critical path of real commands.
#include <optional>

#include "common/base/ranges.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

/// The commands that sleep for more than 50 ms on the path, in order. It checks that the path has no gaps.
std::vector<std::pair<std::string, double>> long_sleeps(const Json& report) {
  std::vector<std::pair<std::string, double>> commands;
  std::optional<std::int64_t> end;
  for (const Json& step : report["critical_path"].items()) {
    REQUIRE(step["begin_ns"].integer() == end.value_or(step["begin_ns"].integer()));
    end = step["end_ns"].integer();
    const double length = step["end_ns"].number() - step["begin_ns"].number();
    if (step["doing"].text() == "sleep" && length > 50e6)
      commands.emplace_back(step["command"].text(), length);
  }
  return commands;
}

TEST_CASE("The critical path names the commands that set a script's length", "[why][path]") {
  if (!can_trace()) return;
  const std::string how = GENERATE("live", "recorded", "in a PID namespace");
  CAPTURE(how);
  const TempDir folder;
  // The second starts its program from a shell that has a command line of its own.
  const std::string script = "sleep 0.1; sh -c 'exec sleep 0.6' & sleep 0.2 & wait; sleep 0.15";
  std::vector<std::string> words = tsuite_command({"why", "--critical-path", "--format", "json"});
  if (how == "recorded") {
    REQUIRE(run_tsuite({"record", "--offcpu", "-o", folder.file("data"), "--", "sh", "-c", script}).status ==
            0);
    append(words, {"-i", folder.file("data")});
  } else {
    append(words, {"--", "sh", "-c", script});
  }
  if (how == "in a PID namespace") {
    if (!have_program("unshare")) return;
    words.insert(words.begin(), {"unshare", "--pid", "--fork", "--mount-proc"});
  }
  const auto commands = long_sleeps(run(words).json());
  REQUIRE(commands.size() == 3);
  const std::pair<std::string, double> expected[] = {
      {"sleep 0.1", 1e8}, {"sleep 0.6", 6e8}, {"sleep 0.15", 1.5e8}};
  for (std::size_t index = 0; index < commands.size(); ++index) {
    CHECK(commands[index].first == expected[index].first);
    CHECK(commands[index].second == Approx(expected[index].second).margin(emulated() ? 1e8 : 3e7));
  }
}

TEST_CASE("A process that is older than the trace has its command line, within a bound", "[why][path]") {
  if (!can_trace()) return;
  std::vector<std::string> words(3000, "0");
  words[0] = "sleep";
  words[1] = "60";
  const Process sleeper(words);
  sleeper.await_sleep();
  const Json report = run_tsuite({"why", "--critical-path", "--format", "json", "-p",
                                  std::to_string(sleeper.pid()), "-d", "0.2"})
                          .json();
  const std::string command = report["critical_path"].items().at(0)["command"].text();
  CHECK(command.starts_with("sleep 60 0 0"));
  CHECK(command.ends_with(" .."));
  CHECK(command.size() < 4100);
}

}  // namespace
}  // namespace tsuite::test
