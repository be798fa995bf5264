// Probes and several counters in one run, against a program whose calls are known.
#include <csignal>

#include "common/linux/access.hpp"
#include "tests/live/oncpu/fixture.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

constexpr std::int64_t small_bytes = 999 * 1000 / 2;
constexpr std::int64_t large_bytes = 5'000'000;

std::string probe_of(std::string_view function) {
  return "probe:" + workload("call_maker") + ":" + std::string(function);
}

Outcome report_on(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"cpu", "report", "--format", "json"});
  arguments.insert(arguments.end(), {"--", workload("call_maker"), "allocate"});
  return run_tsuite(arguments);
}

TEST_CASE("A probe counts every call, in new threads and processes too", "[probe]") {
  if (!can_trace()) return;
  std::vector<std::string> arguments{"-e", probe_of("take_block")};
  if (GENERATE(true, false)) arguments.emplace_back("-a");
  const Json report = report_on(arguments).json();
  CHECK(report["samples"].integer() == 1050);
  CHECK(row_named(report["functions"], "take_block")["self_samples"].integer() == 1050);
}

TEST_CASE("The sum of malloc's argument is what each caller allocated", "[probe]") {
  if (!can_trace()) return;
  const Json functions = report_on({"-e", "probe:libc:malloc", "--sum-arg", "1"}).json()["functions"];
  CHECK(row_named(functions, "take_large_blocks")["children_sum"].integer() == large_bytes);
  CHECK(row_named(functions, "take_small_blocks")["children_sum"].integer() == small_bytes);
}

TEST_CASE("A recording keeps a probe's sums, and says if it lacks those asked for", "[probe]") {
  if (!can_trace()) return;
  const TempDir folder;
  const std::string file = folder.file("probe.data");
  const std::string probe = probe_of("take_block");
  REQUIRE(run_tsuite({"cpu", "record", "-o", file, "-e", probe, "--sum-arg", "1", "--",
                      workload("call_maker"), "allocate"})
              .status == 0);
  CHECK(run_tsuite({"cpu", "report", "-i", file, "--format", "json"}).json()["events"].integer() ==
        small_bytes + large_bytes);
  CHECK(contains(run_tsuite({"cpu", "report", "-i", file, "-e", probe, "--sum-arg", "2"}).err,
                 "does not hold argument 2"));
}

TEST_CASE("Several counters are sampled at once, each on its side of the kernel's edge", "[probe]") {
  if (!can_trace()) return;
  const Json report = run_tsuite({"cpu", "report", "--format", "json", "-e", "cpu-clock:u,cpu-clock:k", "-e",
                                  probe_of("main"), "--", workload("call_maker"), "flood", "2000000", "0"})
                          .json();
  const std::vector<Json> profiles = report["profiles"].items();
  REQUIRE(profiles.size() == 3);
  for (const std::size_t index : {0U, 1U}) {
    CHECK(profiles[index]["samples"].integer() > 0);
    for (const Json& row : profiles[index]["functions"].items()) {
      if (row["self_samples"].integer() > 0) CHECK(row["space"].text() == (index == 0 ? "user" : "kernel"));
    }
  }
  CHECK(profiles[2]["samples"].integer() == 1);
}

TEST_CASE("A probe that is hit often is warned of", "[probe]") {
  if (!can_trace()) return;
  const Outcome outcome = run_tsuite({"cpu", "report", "--call-graph", "none", "-e", probe_of("take_block"),
                                      "--", workload("call_maker"), "churn", "100000"});
  CHECK(contains(outcome.out, "100000 calls"));
  CHECK(contains(outcome.err, "times a second"));
}

TEST_CASE("A probe ends with tsuite, even at kill -9", "[probe]") {
  if (!can_trace()) return;
  Process tracer(tsuite_command({"cpu", "report", "-a", "-e", probe_of("take_block")}));
  tracer.await("tracing");
  const auto is_defined = [&] {
    return contains(read_file(tracefs_directory() + "/uprobe_events").value(),
                    "tsuite_" + std::to_string(tracer.pid()) + "_");
  };
  REQUIRE(is_defined());
  tracer.signal(GENERATE(SIGINT, SIGKILL));
  CHECK(eventually([&] { return !is_defined(); }));
}

TEST_CASE("A probe is on the file that the target has mapped, and refuses two of one name", "[probe]") {
  if (!can_trace()) return;
  const TempDir one;
  const TempDir other;
  const auto start_copy = [](const TempDir& folder) {
    REQUIRE(run({"cp", workload("call_maker"), folder.file("twin_maker")}).status == 0);
    return std::vector<std::string>{folder.file("twin_maker"), "churn", "2000000000"};
  };
  const auto runs = [](const Process& process) {
    return eventually(
        [&] { return read_file(fmt::format("/proc/{}/comm", process.pid())) == "twin_maker\n"; });
  };
  const Process first(start_copy(one));
  const Process second(start_copy(other));
  REQUIRE((runs(first) && runs(second)));
  const auto probe = [](const std::string& option, const std::string& target) {
    return run_tsuite({"cpu", "report", "--format", "json", "--call-graph", "none", "-d", "100ms", "-e",
                       "probe:twin_maker:take_block", option, target});
  };
  CHECK(probe("-t", std::to_string(second.pid())).json()["samples"].integer() > 0);
  CHECK(contains(probe("--comm", "twin_maker").err, "the target has 2 files called twin_maker"));
}

TEST_CASE("A probe on a target by name says that it misses the start of newcomers", "[probe]") {
  if (!can_trace()) return;
  CHECK(report_on({"-e", probe_of("take_block"), "--comm", "call_maker"})
            .json()["trace"]["doubts"]
            .has("late_probes"));
}

TEST_CASE("A probe that cannot count its function is refused", "[probe]") {
  if (!can_trace()) return;
  CHECK(contains(report_on({"-e", probe_of("absent")}).err, "has no function called absent"));
  CHECK(contains(report_on({"-e", "probe:libabsent:main"}).err, "no program or library called libabsent"));
  CHECK(contains(report_on({"-e", "probe:libc:memcpy"}).err, "only picks an implementation"));
  CHECK(contains(report_on({"--sum-arg", "1"}).err, "--sum-arg is for a probe"));
}

}  // namespace
}  // namespace tsuite::test
