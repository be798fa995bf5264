// Short threads on the running kernel, and tsuite's own memory limit.
#include <string>

#include "common/base/limits.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

constexpr int requests = 400;

Outcome trace_requests(std::vector<std::string> words) {
  words.insert(words.end(), {"--keep-dead", "100", "--format", "json", "--", workload("churn"), "requests",
                             std::to_string(requests)});
  const Precedence precedence;
  return run(precedence.command(tsuite_command(words)));
}

double waited_ns(const Outcome& outcome) {
  const std::string label = "waited_ns ";
  return std::stod(outcome.err.substr(outcome.err.find(label) + label.size()));
}

}  // namespace

TEST_CASE("a thread for each request gives its lock's true wait when folded", "[live][churn-live]") {
  if (!can_trace()) return;
  const Outcome outcome = trace_requests({"lock", "report"});
  const Json report = outcome.json();
  const Json lock = report["locks"].items().at(0);
  CHECK(lock["name"].text() == "routing_table");
  CHECK(lock["wait_total_ns"].number() == Approx(waited_ns(outcome)).epsilon(0.1));
  CHECK(contains(report["trace"]["doubts"].dump(), "folded_threads"));
}

TEST_CASE("why finds the lock behind folded request threads", "[live][churn-live]") {
  if (!can_trace()) return;
  const Json report = trace_requests({"why"}).json();
  std::int64_t threads = 0;
  for (const Json& row : report["threads"].items()) {
    if (row["comm"].text() == "request")
      threads += row.has("folded_threads") ? row["folded_threads"].integer() : 1;
  }
  CHECK(threads == requests);
  CHECK(report["threads"].items().size() < requests / 2);
  std::string holder;
  for (const Json& finding : report["findings"].items()) {
    if (finding["kind"].text() == "lock" && finding["object"].text() == "routing_table")
      holder = finding["culprit"]["comm"].text();
  }
  CHECK(holder == "churn");
}

TEST_CASE("near its memory limit tsuite stops, and writes its report", "[live][churn-live]") {
  if (!can_trace() || !Cgroup::available(Cgroup::Controller::memory)) return;
  const Cgroup outer(Cgroup::Controller::memory);
  const Cgroup inner(&outer, Cgroup::Controller::memory);
  outer.set_memory_limit(128 * limits::mib);
  // The workload is outside the cgroup, and no dead thread is folded, so it is tsuite that fills it.
  const Process churn({workload("churn"), "threads", "100000000"});
  // A tracer that is starved of CPU fills it with a backlog of events instead.
  const Precedence precedence;
  const Outcome outcome = run(precedence.command(
      inner.command(tsuite_command({"why", "-p", std::to_string(churn.pid()), "--keep-dead", "100000000",
                                    "-d", "120", "--format", "json"}))));
  const Json report = outcome.json();
  CHECK(contains(report["trace"]["doubts"].dump(), "memory_limit"));
  CHECK(contains(outcome.err, outer.path() + " was within"));
  CHECK(report["threads"].items().size() > 1);
}

}  // namespace tsuite::test
