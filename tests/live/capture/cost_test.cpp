// Every live report ends with what the trace cost.
#include <sys/resource.h>

#include "tests/live/capture/tracing.hpp"

namespace tsuite::test {
namespace {

std::int64_t children_cpu_ns() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return ((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1'000'000 + usage.ru_utime.tv_usec +
          usage.ru_stime.tv_usec) *
         1000;
}

TEST_CASE("JSON has the tracer's own cost, without the command's", "[capture]") {
  if (!can_trace()) return;
  const std::int64_t before = children_cpu_ns();
  const Outcome outcome =
      run_tsuite({"offcpu", "--format", "json", "--", "sh", "-c",
                  "sleep 0.01; sleep 0.01; i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done"});
  const std::int64_t both = children_cpu_ns() - before;
  const Json report = outcome.json();
  std::int64_t command = 0;
  for (const Json& thread : report["threads"].items())
    command = std::max(command, thread["running_ns"].integer());
  const Json cost = report["trace"]["cost"];
  CHECK(cost["cpu_ns"].integer() > 0);
  CHECK(cost["cpu_ns"].integer() < both - command / 2);
  CHECK(cost["peak_bytes"].integer() > 1'000'000);
  CHECK(cost["stacks"].integer() >= 2);
  CHECK_FALSE(contains(outcome.err, "trace cost"));
}

TEST_CASE("a table ends with the cost, other formats leave it to standard error, and a file has none",
          "[capture]") {
  if (!can_trace()) return;
  const Outcome table = run_tsuite({"sched", "latency", "-d", "50ms"});
  CHECK(split(trim(table.out), '\n').back().starts_with("The trace cost tsuite "));
  CHECK(table.out.ends_with(" events and 0 stacks.\n"));
  CHECK_FALSE(contains(table.err, "trace cost"));

  const Outcome csv = run_tsuite({"sched", "latency", "-d", "50ms", "--format", "csv"});
  CHECK_FALSE(contains(csv.out, "trace cost"));
  CHECK(contains(csv.err, "tsuite: the trace cost "));

  const TempDir folder;
  CHECK(
      contains(run_tsuite({"sched", "record", "-d", "50ms", "-o", folder.file("data")}).err, "% of one CPU"));
  const Outcome file = run_tsuite({"sched", "latency", "-i", folder.file("data")});
  CHECK(file.status == 0);
  CHECK_FALSE(contains(file.out + file.err, "trace cost"));
}

}  // namespace
}  // namespace tsuite::test
