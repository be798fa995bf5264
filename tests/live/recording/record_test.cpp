// `tsuite record` on the running kernel.
#include <fmt/core.h>

#include <csignal>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/missing_switches.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/recordings.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

Json report_on(const TempDir& folder, Words words) {
  words.insert(words.end(), {"--format", "json"});
  return run_tsuite(words, {}, folder.path()).json();
}

Json row_named(const Json& report, std::string_view comm) {
  for (const Json& thread : report["threads"].items()) {
    if (!thread["comm"].is_null() && thread["comm"].text() == comm) return thread;
  }
  FAIL("no row for " << comm << " in " << report.dump());
  return {};
}

/// How many naps the workload has reported.
std::int64_t naps(const std::string& out) { return std::ssize(split(out, '\n')); }

void await_naps(const Process& process, std::int64_t count) {
  for (const Nanos deadline = monotonic_now() + 120_s; naps(process.out()) < count; sleep_for(20_ms)) {
    if (monotonic_now() > deadline) FAIL("the workload is stuck: " << process.err());
  }
}

TEST_CASE("sched record, and then a report with no options, counts the workload's own naps", "[recording]") {
  if (!can_trace()) return;
  const TempDir folder;
  const MissingSwitches missing;
  const Outcome outcome =
      run_tsuite({"sched", "record", "--", workload("record_chatter"), "0.3"}, {}, folder.path());
  REQUIRE(outcome.status == 0);
  CHECK(contains(outcome.err, "tsuite: wrote tsuite.data: "));
  const Json row = row_named(report_on(folder, {"sched", "latency"}), "record_chatter");
  CHECK(row["switches"].integer() + missing.total() >= naps(outcome.out));
}

TEST_CASE("One recording feeds every report after the binary is gone, and holds no memory", "[recording]") {
  if (!can_trace()) return;
  const TempDir folder;
  const std::string program = folder.file("chatter");
  REQUIRE(run({"cp", workload("record_chatter"), program}).status == 0);
  REQUIRE(run_tsuite({"record", "--", program, "0.5"}, {}, folder.path()).status == 0);
  REQUIRE(run({"rm", program}).status == 0);

  CHECK(contains(run_tsuite({"offcpu"}, {}, folder.path()).out, ";wait_for_ever;"));
  CHECK(row_named(report_on(folder, {"why"}), "forgotten")["blocked_ns"].integer() > 0);
  for (const Words& report : {Words{"sched", "latency"}, Words{"lock", "report"}, Words{"block", "latency"},
                              Words{"cpu", "report"}}) {
    CHECK(report_on(folder, report)["trace"]["duration_ns"].integer() >= 500'000'000);
  }
  // The environment lies at the top of the stack that was copied for unwinding.
  const ReadBack back(read_file(folder.file("tsuite.data")).value());
  CHECK_FALSE(contains(spelled_out(back.events, back.catalog), "PATH=/"));
}

TEST_CASE("cpu record says what it sampled, and passes on the command's status", "[recording]") {
  if (!can_trace()) return;
  const TempDir folder;
  const Outcome outcome = run_tsuite({"cpu", "record", "-e", "cpu-clock", "--", "sh", "-c",
                                      "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; exit 3"},
                                     {}, folder.path());
  CHECK(outcome.status == 3);
  CHECK(contains(outcome.err, "; sampled cpu-clock at 999 Hz\n"));
  CHECK_FALSE(report_on(folder, {"cpu", "report"})["functions"].items().empty());
}

TEST_CASE("After kill -9 the file holds what had been flushed, and warns", "[recording]") {
  if (!can_trace()) return;
  const TempDir folder;
  Process chatter({workload("record_chatter"), "120"});
  Process recorder(tsuite_command({"sched", "record"}), {}, folder.path());
  recorder.await("tracing");
  const std::int64_t naps_before = naps(chatter.out());
  await_naps(chatter, naps_before + 100);
  sleep_for(emulated() ? 5_s : 2_s);
  recorder.signal(SIGKILL);
  recorder.wait();

  const Json report =
      report_on(folder, {"sched", "latency", "-i", "tsuite.data", "-t", std::to_string(chatter.pid())});
  CHECK(row_named(report, "record_chatter")["switches"].integer() >= 99);
  CHECK(contains(report["trace"]["warnings"].dump(), "the recording is cut short"));
  CHECK(list_directory(folder.path()) == Words{"tsuite.data"});
}

TEST_CASE("On a full disk it fails with the cause, and what was written reads", "[recording]") {
  if (!can_trace()) return;
  const TempDir folder;
  const Process chatter({workload("record_chatter"), "120"});
  const Outcome outcome = run({"unshare", "-m", "sh", "-c",
                               R"(mkdir small && mount -t tmpfs -o size=16m tmpfs small || exit 2
              "$0" sched record -o small/x &
              until "$0" sched latency -i small/x --format json 2>&1 | grep -q '"events": *[1-9]'; do
                kill -0 $! || exit 2
                sleep 0.1
              done
              cat /dev/zero >small/filler 2>/dev/null
              wait $!; status=$?; cp small/x tsuite.data; exit $status)",
                               tsuite_program()},
                              {}, folder.path());
  CHECK(outcome.status == 1);
  CHECK(contains(outcome.err, "tsuite: error: cannot write small/x: No space left on device\n"));
  const Json trace = report_on(folder, {"sched", "latency"})["trace"];
  CHECK(trace["events"].integer() > 0);
  CHECK(contains(trace["warnings"].dump(), "the recording is cut short"));
}

TEST_CASE("--max-size ends the trace with a whole file", "[recording]") {
  if (!can_trace()) return;
  const TempDir folder;
  const Process chatter({workload("record_chatter"), "120"});
  REQUIRE(run_tsuite({"sched", "record", "--max-size", "32K"}, {}, folder.path()).status == 0);
  const std::size_t size = read_file(folder.file("tsuite.data")).value().size();
  CHECK(size <= 32 * 1024);
  CHECK(size > 30 * 1024);
  CHECK_FALSE(contains(report_on(folder, {"sched", "latency"})["trace"]["warnings"].dump(), "recording"));
}

TEST_CASE("The flight recorder saves on SIGUSR2 and at exit, and remembers a thread long asleep",
          "[recording]") {
  if (!can_trace()) return;
  const TempDir folder;
  Process recorder(
      tsuite_command({"record", "--offcpu", "--last", "200ms", "--", workload("record_chatter"), "120"}), {},
      folder.path());
  await_naps(recorder, 800);
  CHECK(list_directory(folder.path()).empty());
  recorder.signal(SIGUSR2);
  recorder.await("wrote tsuite.data");
  recorder.signal(SIGINT);
  REQUIRE(recorder.wait().status == 0);

  for (const char* name : {"tsuite.data.1", "tsuite.data"}) {
    const Json report = report_on(folder, {"why", "-i", name});
    CHECK(report["trace"]["duration_ns"].integer() == 200'000'000);
    const Json forgotten = row_named(report, "forgotten");
    CHECK(forgotten["blocked_ns"].integer() == 200'000'000);
    CHECK(contains(forgotten["waits"].items().at(0)["stack"].dump(), "wait_for_ever"));
  }
}

}  // namespace
}  // namespace tsuite::test
