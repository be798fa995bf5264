#include <sched.h>

#include <algorithm>
#include <csignal>

#include "oncpu/stat/exit_listener.hpp"
#include "tests/live/oncpu/fixture.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

double value_of(const Json& report, std::string_view counter) {
  return row_named(report["counters"], counter)["value"].number();
}

/// The workload reads its own delay just before it exits, so the whole is no less, and little more. Its
/// figure runs from its fork, and stat's from a moment by which it had waited `earliest` to `latest`.
void check_delay(const Json& report, const Json& truth, double earliest, double latest) {
  const double measured = report["run_queue_delay_ns"].number();
  const double whole = truth["delay"].number();
  CHECK(whole - latest > 20e6);
  CHECK(measured >= whole - latest);
  CHECK(measured <= 1.15 * (whole - earliest) + 30e6);
}

/// For a command, that moment is the exec.
void check_delay(const Json& report, const Json& truth) {
  check_delay(report, truth, 0, truth["delay_before_main"].number());
}

/// Competes for one CPU, so that there is a delay to measure on a quiet machine too.
struct Rival {
  Rival() { spinner.await("ready"); }

  std::string cpu = std::to_string(sched_getcpu());
  Process spinner{{workload("pinned_spinners"), "rival", cpu, "2"}};
};

/// Whether the kernel tells this process of exits. Where it does not, a family's delay must be a lower bound.
bool hears_exits(const Json& report) {
  if (oncpu::ExitListener::open()) return true;
  CHECK(report["run_queue_delay_ns"].is_null());
  skip("taskstats is not available here");
  return false;
}

TEST_CASE("stat agrees with getrusage and schedstat over threads and children that have exited", "[oncpu]") {
  if (!can_trace()) return;
  const Outcome outcome = run_tsuite({"stat", "--format", "json", "--", workload("cpu_family")});
  const Json report = outcome.json();
  const Json truth = workload_truth(outcome.err);
  CHECK(value_of(report, "task-clock") == Approx(truth["cpu"].number()).epsilon(emulated() ? 0.3 : 0.1));
  // getrusage begins at the fork and the counter at the exec, which on a network file system is many
  // switches later. Nothing tells how those before main() divide.
  const double switches = value_of(report, "context-switches");
  const double most = truth["switches"].number();
  const double nearest_truth = std::clamp(switches, most - truth["switches_before_main"].number(), most);
  CHECK(switches == Approx(nearest_truth).epsilon(0.03).margin(10));
  CHECK(value_of(report, "page-faults") == Approx(truth["faults"].number()).epsilon(0.03));
  CHECK(report["user_ns"].number() + report["system_ns"].number() >= truth["cpu"].number() - 2e3);
  const Json cycles = row_named(report["counters"], "cycles");
  CHECK((cycles["value"].is_null() ? cycles["status"].text() != "counted" : cycles["value"].integer() > 0));
  CHECK(truth["delay"].number() > 50e6);
  if (hears_exits(report)) check_delay(report, truth);
}

TEST_CASE("a command's orphan counts in its delay", "[oncpu]") {
  if (!can_trace()) return;
  const Outcome outcome = run_tsuite({"stat", "--format", "json", "--", workload("cpu_family"), "orphan"});
  if (hears_exits(outcome.json())) check_delay(outcome.json(), workload_truth(outcome.err));
}

TEST_CASE("a command's wait for a CPU before its exec is not in its delay", "[oncpu]") {
  if (!can_trace() || !have_program("taskset") || !have_program("chrt")) return;
  // A batch thread that is woken stands behind the spinners for a slice, which is longer than `true` lives.
  const Rival rival;
  for (int round = 0; round < 10; ++round) {
    const Json report = run({"taskset", "-c", rival.cpu, "chrt", "--batch", "0", tsuite_program(), "stat",
                             "-e", "task-clock", "--format", "json", "--", "true"})
                            .json();
    CHECK(report["run_queue_delay_ns"].integer() < report["elapsed_ns"].integer());
  }
}

TEST_CASE("stat -p follows new threads and children until the process exits", "[oncpu]") {
  if (!can_trace()) return;
  const bool orphan = GENERATE(false, true);
  Process target({workload("cpu_family"), "wait", orphan ? "orphan" : ""});
  target.await("ready");
  target.await_sleep();
  const std::string pid = std::to_string(target.pid());
  const std::string schedstat = read_file("/proc/" + pid + "/schedstat").value();
  const double earlier = std::stod(schedstat.substr(schedstat.find(' ')));
  Process stat(tsuite_command({"stat", "-p", pid, "--format", "json"}));
  stat.await("counting");
  target.signal(SIGUSR1);
  const Json truth = workload_truth(target.wait().out);
  const Json report = stat.wait().json();
  CHECK(value_of(report, "page-faults") == Approx(3000).epsilon(0.1));
  CHECK(report["user_ns"].is_null());
  if (orphan) {
    CHECK(report["run_queue_delay_ns"].is_null());
  } else if (hears_exits(report)) {
    check_delay(report, truth, earlier, earlier);
  }
}

TEST_CASE("a sleeping process counts 0, until a signal ends the count", "[oncpu]") {
  if (!can_trace()) return;
  Process target({workload("cpu_family"), "wait"});
  target.await("ready");
  target.await_sleep();
  Process stat(tsuite_command({"stat", "-p", std::to_string(target.pid()), "--format", "json"}));
  stat.await("counting");
  stat.signal(SIGINT);
  const Json report = stat.wait().json();
  CHECK(value_of(report, "task-clock") == 0);
  CHECK(report["run_queue_delay_ns"].integer() == 0);
}

TEST_CASE("stat counts tracepoints, and passes the command's status on", "[oncpu]") {
  if (!can_trace()) return;
  const Json report =
      run_tsuite({"stat", "-e", "sched:sched_process_fork", "--format", "json", "--", workload("cpu_family")})
          .json();
  CHECK(value_of(report, "sched:sched_process_fork") == 3);
  const Outcome failed = run_tsuite({"stat", "--", "sh", "-c", "exit 7"});
  CHECK(failed.status == 7);
  CHECK(contains(failed.out, "task-clock"));
  CHECK(run_tsuite({"stat", "-e", "sched:no_such_event", "--", "true"}).status == 2);
  CHECK(run_tsuite({"stat", "-p", "2000000000"}).err == "tsuite: error: there is no process 2000000000\n");
}

TEST_CASE("without root, stat gives what it can and marks the rest", "[oncpu]") {
  if (!users_can_profile()) return;
  const Restricted user = Restricted::nobody();
  const std::string program = user.copy(workload("cpu_family"));
  const Rival rival;
  const Outcome alone =
      user.run_tsuite({"stat", "--format", "json", "--", program, "alone", "cpu=" + rival.cpu});
  const Json truth = workload_truth(alone.err);
  check_delay(alone.json(), truth);
  CHECK(value_of(alone.json(), "context-switches") ==
        Approx(truth["switches"].number()).epsilon(0.03).margin(10));
  CHECK(row_named(alone.json()["counters"], "cpu-migrations")["status"].text() == "not permitted");
  CHECK(row_named(alone.json()["counters"], "page-faults")["user_only"].boolean());

  const Outcome family = user.run_tsuite({"stat", "--format", "json", "--", program});
  CHECK(family.json()["run_queue_delay_ns"].is_null());
  CHECK(family.json()["run_queue_delay_at_least_ns"].number() <=
        1.15 * workload_truth(family.err)["delay"].number() + 30e6);
}

}  // namespace
}  // namespace tsuite::test
