// Who is traced: from the host, from inside a PID namespace, and without root.
#include <csignal>
#include <map>

#include "common/linux/proc.hpp"
#include "tests/live/capture/tracing.hpp"
#include "tests/support/cgroup.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("-p covers children from before and after the start", "[capture]") {
  if (!can_trace()) return;
  Process target({"sh", "-c", "trap 'timeout 100 tail /dev/null; exit' USR1; sleep 100 & echo ready; wait"});
  target.await("ready");
  const std::vector<LocalTid> family = with_descendants({LocalTid{target.pid()}});
  Process tracer(
      tsuite_command({"sched", "latency", "-p", std::to_string(target.pid()), "--format", "json"}));
  tracer.await("tracing");
  target.signal(SIGUSR1);
  const Json report = tracer.wait().json();
  kill(raw(family.at(1)), SIGKILL);
  CHECK(report["threads"].items().size() == 4);
  for (const char* name : {"sh", "sleep", "timeout", "tail"}) CHECK(threads_named(report, name).size() == 1);
}

TEST_CASE("inside a PID namespace, ids are those that the user sees", "[capture]") {
  if (!can_trace()) return;
  const std::string script = fmt::format(
      "(while :; do sleep 0.05; done) & busy=$!; sleep 100 & quiet=$!; echo $busy $quiet >&2;"
      "until grep -q '(sleep) S' /proc/$quiet/stat; do :; done;"
      "{0} sched latency -p $busy,$quiet -d 1 --format json && {0} offcpu -p $busy,$quiet -d 1 >&2",
      tsuite_program());
  const Outcome outcome = run({"unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script});
  CAPTURE(outcome.out, outcome.err);
  const Json report = outcome.json();
  const std::vector<std::string_view> ids = split(split(outcome.err, '\n').at(0), ' ');
  std::map<std::string, Json> rows;
  for (const Json& row : report["threads"].items()) {
    CHECK(row["tid"].integer() < 200);
    CHECK(rows.emplace(std::to_string(row["tid"].integer()), row).second);
  }
  CHECK(rows.at(std::string(ids.at(0)))["switches"].integer() > 1);
  CHECK(rows.at(std::string(ids.at(1)))["blocked_ns"].integer() == 1'000'000'000);
  CHECK(folded_time(outcome.err, "nanosleep") > 1'100'000);
}

TEST_CASE("from the host, a container is traced by its cgroup", "[capture]") {
  if (!can_trace()) return;
  const Cgroup cgroup;
  Process tracer(tsuite_command({"offcpu", "--cgroup", cgroup.folder()}));
  tracer.await("tracing");
  const std::string script =
      fmt::format("echo $$ > {}/cgroup.procs; sleep 0.2; exec unshare --pid --fork --mount-proc {} forks 0",
                  cgroup.folder(), workload("stress"));
  Process shell({"sh", "-c", script});
  CHECK(shell.wait().status == 0);
  tracer.signal(SIGINT);
  const Outcome outcome = tracer.wait();
  CAPTURE(outcome.out, outcome.err);
  CHECK(folded_time(outcome.out, ";main;") > 90'000);
  CHECK_FALSE(contains(outcome.out, "live_tests"));
}

TEST_CASE("without root the whole machine is refused, with the remedy", "[capture]") {
  if (!can_trace()) return;
  const Outcome outcome = Restricted::nobody().run_tsuite({"sched", "latency", "-d", "1"});
  CHECK(outcome.status == 1);
  CHECK(outcome.err ==
        "tsuite: error: cannot trace the scheduler: it needs root\n"
        "tsuite: hint: run the same command with sudo\n");
}

TEST_CASE("without root one's own command gives what switch records can tell", "[capture]") {
  if (!can_trace()) return;
  const Restricted user = Restricted::nobody();
  const Outcome outcome = user.run_tsuite({"sched", "latency", "--format", "json", "--", "sleep", "0.3"});
  if (read_sysctl("kernel/perf_event_paranoid") > 2) {
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.err, "sysctl kernel.perf_event_paranoid=2"));
    return;
  }
  const Json row = threads_named(outcome.json(), "sleep").at(0);
  CHECK(outcome.json()["threads"].items().size() == 1);
  CHECK(row["blocked_ns"].integer() > 250'000'000);
  CHECK(row["switches"].integer() >= 1);
  CHECK(row["delay"]["wakeup_ns"].is_null());
  CHECK(contains(outcome.err, "no wakeup delays"));
  CHECK(folded_time(user.run_tsuite({"offcpu", "--", "sleep", "0.5"}).out, "nanosleep") > 450'000);
}

}  // namespace
}  // namespace tsuite::test
