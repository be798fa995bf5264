// `why` and `block latency` on recordings that other tools made, on other kernels.
#include <algorithm>
#include <map>
#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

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

TEST_CASE("the waits of a 6.12 kernel have their reasons", "[why]") {
  const auto trace = sample_trace("guest/stacks-6.12.perf.data");
  const auto symbols = sample_trace("guest/stacks-6.12.kallsyms.xz");
  if (!trace || !symbols || !have_program("xz")) return;
  const TempDir folder;
  const std::string kallsyms = folder.write("kallsyms", run({"xz", "-dc", *symbols}).out);
  auto reasons = reasons_by_function(
      run_tsuite({"why", "-i", *trace, "--kallsyms", kallsyms, "--format", "json"}).json());
  CHECK(reasons["do_nanosleep"] == Reasons{"sleep"});
  CHECK(reasons["unix_stream_read_generic"] == Reasons{"network"});
  CHECK(reasons["submit_bio_wait"] == Reasons{"disk"});
  CHECK(reasons["do_sys_poll"] == Reasons{"poll"});
  CHECK(reasons["do_wait"] == Reasons{"child"});
  CHECK(reasons["worker_thread"] == Reasons{"other"});
}

TEST_CASE("waits on Android, with no kernel frames, have their reasons from the C library's", "[why]") {
  const auto trace = sample_trace("public/simpleperf-4.19-arm64-offcpu.data");
  if (!trace) return;
  auto reasons = reasons_by_function(run_tsuite({"why", "-i", *trace, "--format", "json"}).json());
  CHECK(reasons["__epoll_pwait"] == Reasons{"poll"});
  CHECK(reasons["pthread_cond_wait"] == Reasons{"condition"});
  CHECK(reasons["std::__1::mutex::lock"] == Reasons{"user-lock"});
  CHECK(reasons["ioctl"] == Reasons{"other"});
}

TEST_CASE("two runs of dd made 300 requests each, and only they waited on disk", "[block]") {
  const auto trace = sample_trace("guest/block-6.12.perf.data");
  if (!trace) return;
  const Json block =
      run_tsuite({"block", "latency", "-i", *trace, "--over", "9ms", "--format", "json"}).json();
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
  for (const Json& thread : run_tsuite({"why", "-i", *trace, "--format", "json"}).json()["threads"].items()) {
    for (const Json& wait : thread["waits"].items()) {
      if (wait["reason"].text() == "disk") on_disk.insert(thread["comm"].text());
    }
  }
  CHECK(on_disk == std::set<std::string>{"dd"});
}

TEST_CASE("a trace without block events is refused by name", "[block]") {
  const auto trace = sample_trace("guest/sched-6.12.perf.data");
  if (!trace) return;
  const Outcome outcome = run_tsuite({"block", "latency", "-i", *trace});
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  CHECK(contains(outcome.err, "block_rq_"));
}

}  // namespace
}  // namespace tsuite::test
