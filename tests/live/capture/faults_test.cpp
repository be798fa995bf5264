// Workloads and limits that go hard on a tracer: no wrong number may come without a warning.
#include <csignal>

#include "tests/live/capture/tracing.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/missing_switches.hpp"

namespace tsuite::test {
namespace {

/// The latency report, and the folded stacks.
std::pair<Json, std::string> trace_exec() {
  Process target({workload("stress"), "exec"});
  target.await("ready");
  Process tracer(
      tsuite_command({"sched", "latency", "-p", std::to_string(target.pid()), "--format", "json"}));
  Process stacks(tsuite_command({"offcpu", "-p", std::to_string(target.pid())}));
  tracer.await("tracing");
  stacks.await("tracing");
  target.signal(SIGUSR1);
  return {tracer.wait().json(), stacks.wait().out};
}

TEST_CASE("the trace ends with its target, and follows an exec by any thread", "[capture]") {
  if (!can_trace()) return;
  // An exec that broke the chain would do so every time, and with no switch kept from the tracers.
  const MissingSwitches missing;
  std::pair<Json, std::string> traced;
  for (int tries = 0; tries < 20; ++tries) {
    const std::int64_t before = missing.total();
    traced = trace_exec();
    if (missing.total() == before || !traced.first["trace"]["doubts"].has("broken_chains")) break;
  }
  const Json& report = traced.first;
  CAPTURE(report.dump());
  const std::vector<Json> rows = threads_named(report, "sleep");
  REQUIRE(rows.size() == 1);
  CHECK(rows[0]["tid"].integer() == threads_named(report, "stress").at(0)["pid"].integer());
  CHECK(rows[0]["unknown_ns"].integer() == 0);
  CHECK(report["threads"].items().size() == 2);
  CHECK(folded_time(traced.second, "nanosleep") > 50'000);
}

TEST_CASE("a fork storm drops no process", "[capture]") {
  if (!can_trace()) return;
  const std::size_t count = emulated() ? 300 : 20'000;
  const Precedence precedence;
  const Json report = run(precedence.command({tsuite_program(), "sched", "latency", "--comm", "short-lived",
                                              "--keep-dead", "20000", "--format", "json", "--",
                                              workload("stress"), "forks", std::to_string(count)}))
                          .json();
  CHECK(report["trace"]["lost_events"].integer() == 0);
  CHECK(threads_named(report, "short-lived").size() == count);

  const Outcome stacks = run(precedence.command(
      {tsuite_program(), "offcpu", "--", workload("stress"), "forks", std::to_string(count / 10)}));
  CHECK(stacks.status == 0);
  CHECK(folded_time(stacks.out, "nanosleep") > 90'000);
}

TEST_CASE("5,000 threads are traced under a hard limit of 1,024 descriptors", "[capture]") {
  if (!can_trace() || !have_program("setpriv")) return;
  const std::int64_t count = emulated() ? 400 : 5000;
  const Precedence precedence;
  Process target(precedence.command({workload("stress"), "threads", std::to_string(count)}));
  target.await("ready");
  const Outcome outcome = run(precedence.command(
      {"sh", "-c",
       fmt::format("ulimit -n 1024; exec setpriv --bounding-set=-sys_resource {} offcpu -p {} -d 500ms",
                   tsuite_program(), target.pid())}));
  CAPTURE(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(static_cast<double>(folded_time(outcome.out, "doze(")) +
            static_cast<double>(folded_time(outcome.out, "doze;")) >
        0.9 * static_cast<double>(count) * 500'000);
}

TEST_CASE("a tracer that is slow to start still reads every sleeper of a service first", "[capture]") {
  // An emulated machine is slow enough for the test above to show it.
  if (!can_trace() || emulated() || !Cgroup::available()) return;
  const Cgroup slow;
  slow.set_quota(1_ms, 15_ms);
  Process target({workload("stress"), "threads", "400"});
  target.await("ready");
  const Outcome outcome =
      run(slow.command(tsuite_command({"offcpu", "-p", std::to_string(target.pid()), "-d", "200ms"})));
  CAPTURE(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(static_cast<double>(folded_time(outcome.out, ";doze;")) > 0.98 * 400 * 200'000);
}

TEST_CASE("events lost by a stopped tracer with tiny buffers are counted exactly", "[capture]") {
  if (!can_trace()) return;
  Process tracer(tsuite_command({"sched", "latency", "-a", "--buffer-size", "16K", "--format", "json"}));
  tracer.await("tracing");
  tracer.signal(SIGSTOP);
  CHECK(run({workload("stress"), "storm", "5000"}).status == 0);
  tracer.signal(SIGCONT);
  sleep_for(300_ms);

  // With the instance held still, the kernel's own count of its losses is final.
  std::int64_t overwritten = 0;
  for (const std::string& name : list_directory(tracefs_directory() + "/instances")) {
    if (!name.starts_with(fmt::format("tsuite-{}-", tracer.pid()))) continue;
    const std::string instance = tracefs_directory() + "/instances/" + name;
    write_file(instance + "/tracing_on", "0");
    for (const std::string& cpu : list_directory(instance + "/per_cpu")) {
      const std::string stats = read_file(fmt::format("{}/per_cpu/{}/stats", instance, cpu)).value_or("");
      for (const std::string_view line : split(stats, '\n')) {
        if (line.starts_with("overrun: ")) overwritten += parse_integer<std::int64_t>(line.substr(9)).value();
      }
    }
  }
  tracer.signal(SIGINT);
  const Outcome outcome = tracer.wait();
  const Json report = outcome.json();
  CHECK(overwritten > 10'000);
  CHECK(report["trace"]["lost_events"].integer() == overwritten);
  const std::size_t said = outcome.err.find("events were lost");
  CHECK((said != std::string::npos && said == outcome.err.rfind("events were lost")));
  CHECK(contains(outcome.err, "--buffer-size"));
}

TEST_CASE("a storm loses nothing with the default settings", "[capture]") {
  if (!can_trace()) return;
  const std::int64_t rounds = emulated() ? 5'000 : 100'000;
  const Precedence precedence;
  const MissingSwitches missing;
  const Json report =
      run(precedence.command({tsuite_program(), "sched", "latency", "--format", "json", "--comm", "storm-*",
                              "--", workload("stress"), "storm", std::to_string(rounds)}))
          .json();
  CHECK(report["trace"]["lost_events"].integer() == 0);
  CHECK(threads_named(report, "storm-pong").at(0)["switches"].integer() + missing.total() >= rounds);
}

}  // namespace
}  // namespace tsuite::test
