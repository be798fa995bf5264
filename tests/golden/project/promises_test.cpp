// The members of JSON that only an option brings. scripts/promises then checks their fields, as for every
// test.
#include "common/base/ranges.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/traces/random_traces.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

TEST_CASE("An option adds its member to a report of the scheduler, locks or disks", "[promises]") {
  const auto [command, member] = GENERATE(table<Words, std::string>({
      {{"sched", "latency", "--hist"}, "histogram"},
      {{"sched", "latency", "--hist", "--by", "thread"}, "histogram"},
      {{"sched", "latency", "--hist", "--blame", "--by", "process"}, "blame"},
      {{"block", "latency", "--hist"}, "histogram"},
      {{"lock", "report", "--hist"}, "histogram"},
      {{"why", "--critical-path"}, "critical_path"},
  }));
  CAPTURE(command);
  CHECK(contains(ScenarioFile(random_machine(1)).report(command).dump(), '"' + member + "\":[{"));
}

TEST_CASE("An option adds its member to a profile", "[promises]") {
  const RandomProfile profile(1, "cpu-clock");
  const TempDir folder;
  const auto [options, member] = GENERATE(table<Words, std::string>({
      {{"--tree"}, "tree"},
      {{"--over-time"}, "over_time"},
      {{"--children", "--sort", "comm,pid,tid,cpu,dso"}, "groups"},
      {{"--sort", "comm,pid,tid,cpu,symbol"}, "functions"},
  }));
  Words words{"cpu",        "report",
              "--format",   "json",
              "-i",         folder.write("perf.data", profile.perf_data),
              "--kallsyms", folder.write("kallsyms", profile.kallsyms)};
  append(words, options);
  CAPTURE(options);
  CHECK(contains(run_tsuite(words).json()[member].dump(), "samples"));
}

}  // namespace
}  // namespace tsuite::test
