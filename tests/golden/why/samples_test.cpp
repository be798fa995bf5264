// `why` and `block latency` on recordings that other tools made, on other kernels.
#include <algorithm>
#include <map>
#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traces/scenario.hpp"

namespace tsuite::test {
namespace {

using Reasons = std::set<std::string>;

/// The reasons given to the waits that pass through each function.
std::map<std::string, Reasons> reasons_by_function(const Json& report) {
  std::map<std::string, Reasons> reasons;
  for (const Json& thread : report["threads"].items()) {
    for (const Json& wait : thread["waits"].items()) {
      if (wait["stack"].is_null()) continue;
      for (const Json& frame : wait["stack"].items()) reasons[frame.text()].insert(wait["reason"].text());
    }
  }
  return reasons;
}

TEST_CASE("the waits of a 6.12 kernel have their reasons", with_samples("[why]")) {
  const std::string trace = sample_trace("guest/stacks-6.12.perf.data");
  const std::string symbols = sample_trace("guest/stacks-6.12.kallsyms.xz");
  if (!have_program("xz")) return;
  const TempDir folder;
  const std::string kallsyms = folder.write("kallsyms", run({"xz", "-dc", symbols}).out);
  auto reasons = reasons_by_function(
      run_tsuite({"why", "-i", trace, "--kallsyms", kallsyms, "--format", "json"}).json());
  CHECK(reasons["do_nanosleep"] == Reasons{"sleep"});
  CHECK(reasons["unix_stream_read_generic"] == Reasons{"network"});
  CHECK(reasons["submit_bio_wait"] == Reasons{"disk"});
  CHECK(reasons["do_sys_poll"] == Reasons{"poll"});
  CHECK(reasons["do_wait"] == Reasons{"child"});
  CHECK(reasons["worker_thread"] == Reasons{"other"});
}

TEST_CASE("waits on Android, with no kernel frames, have their reasons from the C library's",
          with_samples("[why]")) {
  const std::string trace = sample_trace("public/simpleperf-4.19-arm64-offcpu.data");
  auto reasons = reasons_by_function(run_tsuite({"why", "-i", trace, "--format", "json"}).json());
  CHECK(reasons["__epoll_pwait"] == Reasons{"poll"});
  CHECK(reasons["pthread_cond_wait"] == Reasons{"condition"});
  CHECK(reasons["std::__1::mutex::lock"] == Reasons{"user-lock"});
  CHECK(reasons["ioctl"] == Reasons{"other"});
}

TEST_CASE("two runs of dd made 300 requests each, and only they waited on disk", with_samples("[block]")) {
  const std::string trace = sample_trace("guest/block-6.12.perf.data");
  const Json block =
      run_tsuite({"block", "latency", "-i", trace, "--over", "9ms", "--format", "json"}).json();
  const Json device = block["devices"].items().at(0);
  CHECK(device["name"].text() == "254:0");
  CHECK(device["requests"].integer() == 600);
  CHECK(device["bytes"].integer() == 300 * (16384 + 4096));
  REQUIRE(block["threads"].items().size() == 2);
  for (const Json& thread : block["threads"].items()) {
    CHECK(thread["comm"].text() == "dd");
    CHECK(thread["requests"].integer() == 300);
  }
  REQUIRE(block["slow"].items().size() == 1);
  CHECK(block["slow"].items()[0]["latency_ns"].integer() == device["max_ns"].integer());

  std::set<std::string> on_disk;
  for (const Json& thread : run_tsuite({"why", "-i", trace, "--format", "json"}).json()["threads"].items()) {
    for (const Json& wait : thread["waits"].items()) {
      if (wait["reason"].text() == "disk") on_disk.insert(thread["comm"].text());
    }
  }
  CHECK(on_disk == std::set<std::string>{"dd"});
}

void check_refused(const std::string& trace) {
  const Outcome outcome = run_tsuite({"block", "latency", "-i", trace});
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  CHECK(contains(outcome.err, "block_rq_"));
}

TEST_CASE("a trace without block events is refused by name", "[block]") {
  const Crowd crowd;
  for (const std::string& format : other_tools_formats())
    check_refused(ScenarioFile(crowd.scenario, format).path());
}

TEST_CASE("perf's trace without block events is refused by name", with_samples("[block]")) {
  check_refused(sample_trace("guest/sched-6.12.perf.data"));
}

}  // namespace
}  // namespace tsuite::test
