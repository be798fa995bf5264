#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "common/linux/kernel.hpp"
#include "tests/live/oncpu/fixture.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

/// Holds a profile of cpu_split to the workload's own CPU clock.
void check_split(const Json& report, const Json& truth) {
  const double total = truth["three_quarters"].number() + truth["one_quarter"].number();
  const double sampled = report["total_ns"].number();
  // Loading the program takes a good part of the run in an emulator.
  const double whole = emulated() ? row_named(report["functions"], "three_quarters")["self_ns"].number() +
                                        row_named(report["functions"], "one_quarter")["self_ns"].number()
                                  : sampled;
  for (const char* name : {"three_quarters", "one_quarter"}) {
    INFO(name);
    const double share = row_named(report["functions"], name)["self_ns"].number() / whole;
    CHECK(share == Approx(truth[name].number() / total).margin(0.04));
  }
  CHECK(sampled == Approx(total).epsilon(emulated() ? 0.5 : 0.1));
}

Json report_of(const std::string& path, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"cpu", "report", "-i", path, "--format", "json"});
  return run_tsuite(options).json();
}

/// Returns what the workload measured.
Json record(const std::string& path, const std::string& milliseconds, const std::string& mode) {
  const Outcome outcome =
      run_tsuite({"cpu", "record", "-o", path, "--", workload("cpu_split"), milliseconds, mode});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return workload_truth(outcome.out + outcome.err);
}

TEST_CASE("a live profile splits the time as the workload's clock does", "[oncpu]") {
  if (!can_trace()) return;
  // An emulated kernel throttles the default rate.
  const Outcome outcome =
      emulated() ? run_tsuite({"cpu", "report", "-F", "199", "--format", "json", "--", workload("cpu_split"),
                               "5000"})
                 : run_tsuite({"cpu", "report", "--format", "json", "--", workload("cpu_split"), "1000"});
  const Json report = outcome.json();
  check_split(report, workload_truth(outcome.err));
  CHECK((report["counter"].text() == "cycles" || report["counter"].text() == "cpu-clock"));

  // `recurse` is on the stack six times, and calls nothing else.
  const Json functions = report["functions"];
  CHECK(row_named(functions, "recurse")["children_share"].number() ==
        Approx(row_named(functions, "one_quarter")["children_share"].number()).margin(0.01));
  CHECK(row_named(functions, "main")["children_share"].number() > (emulated() ? 0.7 : 0.95));
  CHECK(row_named(functions, "main")["module"].text() == "cpu_split");
}

TEST_CASE("a profile finds time that is spread thinly over many threads", "[oncpu]") {
  if (!can_trace() || emulated()) return;
  Process target({workload("wait_sites"), "light"});
  target.await("ready");
  Process tracer(
      tsuite_command({"cpu", "report", "-F", "99", "-p", std::to_string(target.pid()), "--format", "json"}));
  tracer.await("tracing");
  target.signal(SIGUSR1);
  const std::string said = target.wait().err;
  const double truth = std::stod(said.substr(said.rfind(' ')));
  const Json report = tracer.wait().json();
  // Sixty samples, which a busy machine scatters among its other work.
  CHECK(report["total_ns"].number() == Approx(truth).epsilon(0.4));
  CHECK(row_named(report["functions"], "do_a_little")["children_share"].number() > 0.8);
}

TEST_CASE("a user profiles their own command without root", "[oncpu]") {
  if (!users_can_profile()) return;
  const Restricted user = Restricted::nobody();
  const Outcome outcome =
      user.run_tsuite({"cpu", "report", "--format", "json", "--", user.copy(workload("cpu_split")), "600"});
  check_split(outcome.json(), workload_truth(outcome.err));
}

TEST_CASE("cpu report agrees with perf report on the same perf.data", "[oncpu]") {
  if (!can_trace() || !have_program("perf")) return;
  const TempDir folder;
  const std::string path = folder.file("perf.data");
  REQUIRE(run({"perf", "record", "-N", "-F", "999", "-g", "-o", path, workload("cpu_split"), "600"}).status ==
          0);
  const Outcome perf = run({"perf", "report", "-i", path, "--stdio", "--no-children", "-g", "none", "-n",
                            "--sort", "symbol", "-t", ";"});
  const Json functions = report_of(path)["functions"];
  int compared = 0;
  for (const std::string_view line : split(perf.out, '\n')) {
    const auto fields = split(line, ';');
    if (fields.size() < 3 || !(contains(line, "] three_quarters") || contains(line, "] one_quarter")))
      continue;
    const Json ours = row_named(functions, trim(fields[2]).substr(4));
    CHECK(ours["self_samples"].integer() == std::stol(std::string(fields[1])));
    CHECK(ours["self_share"].number() * 100 == Approx(std::stod(std::string(fields[0]))).margin(0.011));
    ++compared;
  }
  CHECK(compared == 2);
}

/// The sum of the periods that `perf script` prints for an event.
std::int64_t periods_in(const std::string& path, std::string_view event) {
  const Outcome script = run({"perf", "script", "-i", path, "-F", "period,event"});
  std::int64_t sum = 0;
  for (const std::string_view line : split(script.out, '\n'))
    sum += contains(line, event) ? std::stol(std::string(line)) : 0;
  return sum;
}

TEST_CASE("cpu report counts what perf does in a group, and in the parts of --threads", "[oncpu]") {
  if (!can_trace() || !have_program("perf")) return;
  const TempDir folder;
  const std::string path = folder.file("perf.data");
  REQUIRE(run({"perf", "record", "-N", "--threads", "-e", "{cpu-clock,page-faults}:S", "-o", path,
               workload("cpu_split"), "100"})
              .status == 0);
  CHECK(report_of(path)["total_ns"].integer() == periods_in(path, "cpu-clock"));
  const Json faults = report_of(path, {"-e", "page-faults"});
  CHECK(faults["events"].integer() == periods_in(path, "page-faults"));
  CHECK(faults["total_ns"].is_null());
}

TEST_CASE("a live profile of the machine accounts for a CPU whether it is busy or idle", "[oncpu]") {
  if (!can_trace()) return;
  if (running_kernel().host().pid_namespace) return skip("the idle task cannot be told in a PID namespace");
  const Json report = run_tsuite({"cpu", "report", "-a", "-C", "0", "--self", "-e", "cpu-clock", "-F", "100",
                                  "-d", "1", "--format", "json"})
                          .json();
  // A hypervisor can take samples away.
  CHECK(report["samples"].integer() + report["idle_samples"].integer() > 50);
}

void check_burst(const std::string& path, const Json& truth) {
  const Json map = report_of(path, {"--over-time"})["over_time"];
  const Json burst = row_named(map["functions"], "one_quarter")["burst"];
  // On a busy machine the workload can lose the CPU for a while just inside either edge.
  const double slack =
      map["step_ns"].number() + 0.25 * (truth["burst_end"].number() - truth["burst_begin"].number());
  CHECK(std::abs(burst["begin_ns"].number() - truth["burst_begin"].number()) <= slack);
  CHECK(std::abs(burst["end_ns"].number() - truth["burst_end"].number()) <= slack);
  const std::string window =
      fmt::format("{:.6f},{:.6f}", burst["begin_ns"].number() / 1e9, burst["end_ns"].number() / 1e9);
  const Json hottest = report_of(path, {"--time", window})["functions"].items().at(0);
  CHECK(hottest["name"].text() == "one_quarter");
  CHECK(hottest["self_samples"].integer() == burst["self_samples"].integer());
}

void check_annotation(const std::string& path) {
  const Json annotation = report_of(path, {"--annotate", "three_quarters"})["annotations"].items().at(0);
  const auto source = read_file(source_file("tests/workloads/cpu_split.cpp"));
  if (!source) return skip("the workload's source is not at hand");
  const std::string before = source->substr(0, source->find("// the hot line"));
  double share = 0;
  for (const Json& line : annotation["lines"].items()) {
    if (line["line"].is_null() ||
        line["line"].integer() != std::count(before.begin(), before.end(), '\n') + 1)
      continue;
    share += line["self_share"].number();
    CHECK(contains(line["source"].text(), "the hot line"));
  }
  CHECK(share > 0.9);
  if (!have_program("objdump")) return;
  std::int64_t samples = 0;
  for (const Json& instruction : annotation["instructions"].items()) {
    CHECK_FALSE(instruction["instruction"].is_null());  // every sample lies at the start of an instruction
    samples += instruction["self_samples"].integer();
  }
  CHECK(samples == annotation["self_samples"].integer());
}

void check_folded(const std::string& path) {
  std::int64_t microseconds = 0;
  const std::string folded = run_tsuite({"cpu", "report", "-i", path, "--format", "folded"}).out;
  for (const std::string_view line : split(folded, '\n'))
    microseconds += std::stol(std::string(line.substr(line.rfind(' '))));
  CHECK(static_cast<double>(microseconds) ==
        Approx(report_of(path)["total_ns"].number() / 1000).epsilon(0.001));
  CHECK(contains(folded, ";main;three_quarters "));
  CHECK(contains(run_tsuite({"cpu", "report", "-i", path, "--format", "svg"}).out, "three_quarters"));
}

TEST_CASE("one recording gives every view", "[oncpu]") {
  if (!can_trace()) return;
  const TempDir folder;
  const std::string before = folder.file("before.data");
  const Json truth = record(before, "1000", "burst");
  check_split(report_of(before), truth);
  check_burst(before, truth);
  check_annotation(before);
  check_folded(before);

  const std::string after = folder.file("after.data");
  const double saved =
      truth["three_quarters"].number() - record(after, "1000", "lopsided")["three_quarters"].number();
  const Json largest = report_of(after, {"--baseline", before})["functions"].items().at(0);
  CHECK(largest["name"].text() == "three_quarters");
  CHECK(-largest["delta_ns"].number() == Approx(saved).epsilon(emulated() ? 0.5 : 0.15));
}

}  // namespace
}  // namespace tsuite::test
