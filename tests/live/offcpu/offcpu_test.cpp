// `tsuite offcpu` on the running kernel, held to workloads that time themselves.
#include <algorithm>
#include <cmath>
#include <thread>

#include "common/base/strings.hpp"
#include "tests/live/capture/tracing.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

double tolerance() { return emulated() ? 0.15 : 0.03; }

/// The nanoseconds on the folded lines that hold each of `parts`, in that order.
double folded_time(std::string_view folded, const std::vector<std::string>& parts) {
  double total = 0;
  for (const std::string_view line : split(folded, '\n')) {
    std::size_t at = 0;
    for (const std::string& part : parts) at = line.find(part, at);
    if (at != std::string_view::npos) total += 1000 * std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return total;
}

bool has_frame(const Json& row, std::string_view function) {
  const std::vector<Json> frames = row["stack"].items();
  return std::any_of(frames.begin(), frames.end(),
                     [&](const Json& frame) { return frame.text() == function; });
}

/// The sum of a field over a thread's stacks that hold `function`, or over all of them.
double sum(const Json& report, std::string_view comm, std::string_view function,
           std::string_view field = "ns") {
  double total = 0;
  for (const Json& row : report["stacks"].items()) {
    if (row["comm"].text() != comm || (!function.empty() && !has_frame(row, function))) continue;
    total += row[field].number();
  }
  return total;
}

Json thread_named(const Json& report, std::string_view comm) {
  for (const Json& thread : report["threads"].items()) {
    if (thread["comm"].text() == comm) return thread;
  }
  FAIL("no thread is named " << comm);
  return {};
}

TEST_CASE("three waiting functions, built without frame pointers, get their own times under main",
          "[offcpu]") {
  if (!can_trace()) return;
  const Outcome outcome = run_tsuite({"offcpu", "--", workload("offcpu_three_waits")});
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);

  for (const std::string function : {"wait_in_sleep", "wait_in_poll", "wait_in_semaphore"}) {
    CHECK(folded_time(outcome.out, {"offcpu_three_wa;_start;", ";main;" + function + ";"}) ==
          Approx(measured(outcome, function)).epsilon(tolerance()));
  }
  CHECK(folded_time(outcome.out, {";wait_in_sleep;", "nanosleep_[k];"}) > 0);
  CHECK(folded_time(outcome.out, {";wait_in_poll;", ";[runqueue] "}) > 0);
  CHECK_FALSE(contains(outcome.out, "perf_trace"));
  CHECK_FALSE(contains(outcome.out, "inlined_poll"));
}

TEST_CASE("--wall adds the running time, and --inline and --lines the source", "[offcpu]") {
  if (!can_trace()) return;
  const Outcome outcome = run_tsuite(
      {"offcpu", "--wall", "-F", "997", "--inline", "--lines", "-U", "--", workload("offcpu_three_waits")});
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);

  // Samples divide the running time, and the CPU clock leaves out interrupts: hence the wider margin.
  CHECK(folded_time(outcome.out, {";main ", ";compute ", ";[on-cpu] "}) ==
        Approx(measured(outcome, "compute")).epsilon(5 * tolerance()));
  CHECK(folded_time(outcome.out, {";wait_in_poll offcpu_three_waits.cpp:", "inlined_poll"}) ==
        Approx(measured(outcome, "wait_in_poll")).epsilon(tolerance()));
  CHECK_FALSE(contains(outcome.out, "_[k]"));
}

TEST_CASE("a storm is rationed, and neither a quiet thread nor a rare long wait pays for it", "[offcpu]") {
  if (!can_trace()) return;
  const Outcome outcome = run_tsuite({"offcpu", "--format", "json", "--", workload("offcpu_storm")});
  INFO(outcome.err);
  const Json report = outcome.json();
  const Json storm = thread_named(report, "storm");

  // An emulator may not switch fast enough to be rationed.
  if (!emulated() || storm["estimated_ns"].integer() > 0) {
    CHECK(storm["estimated_ns"].integer() > 0);
    CHECK(contains(outcome.err, "% of the time off the CPU has estimated stacks"));
  }

  CHECK(thread_named(report, "quiet")["estimated_ns"].integer() == 0);
  for (const std::string function : {"short_nap", "long_nap"}) {
    CHECK(sum(report, "quiet", function, "waits") >= 20);
    CHECK(sum(report, "quiet", function) == Approx(measured(outcome, function)).epsilon(tolerance()));
  }

  // The kernel's CPU clock and the tracepoint put each switch at slightly different moments.
  const double off_cpu = storm["off_cpu_ns"].number();
  const double blur = storm["waits"].number() * (emulated() ? 120'000 : 2'000) + storm["unknown_ns"].number();
  CHECK(sum(report, "storm", "") == off_cpu);
  const double unborn = sum(report, "storm", "[new thread]");
  CHECK(std::abs(off_cpu - unborn - measured(outcome, "storm")) <= tolerance() * off_cpu + blur);

  // A long wait has its own stack or none, and lends its stack to no other.
  const double rare = sum(report, "storm", "rare_wait");
  CHECK(rare <= measured(outcome, "rare_wait") * (1 + tolerance()));
  CHECK(rare + sum(report, "storm", "[no stack]") >= measured(outcome, "rare_wait") * (1 - tolerance()));
}

TEST_CASE("a quiet thread's wakeups keep their stacks when they land on hot threads", "[offcpu]") {
  if (!can_trace()) return;
  const Outcome outcome = run(Precedence().command(tsuite_command(
      {"offcpu", "--wakers", "--format", "json", "--", "taskset", "-c", "0", workload("offcpu_storm")})));
  INFO(outcome.out << outcome.err);
  const Json report = outcome.json();
  std::int64_t by_timer = 0;
  for (const Json& row : report["stacks"].items()) {
    const bool nap = has_frame(row, "short_nap") || has_frame(row, "long_nap");
    if (nap && !row["waker"].is_null() && has_frame(row["waker"], "hrtimer_wakeup"))
      by_timer += row["waits"].integer();
  }
  // Of 40. One may be missed each time that a thread turns hot, while its events are replaced.
  CHECK(by_timer >= 36);
}

/// An emulator is too slow for the tracer to catch these waits, so there the report need only own up to it.
void check_site(const Outcome& outcome, std::string_view comm, const std::string& site) {
  const Json report = outcome.json();
  const double truth = measured(outcome, site);
  double margin = truth * (emulated() ? 0.25 : 0.05);
  for (const Json& thread : report["threads"].items()) {
    if (thread["comm"].text() == comm)
      margin += thread["unknown_ns"].number() + (emulated() ? thread["estimated_ns"].number() : 0);
  }
  INFO(site << "\n" << outcome.err);
  // The workload times its sleeps, and not the preemptions beside them, which have the site's frame too.
  double found = 0;
  for (const Json& row : report["stacks"].items()) {
    if (row["comm"].text() == comm && has_frame(row, site) && row["blocked_ns"].number() > 0)
      found += row["ns"].number();
  }
  CHECK(found == Approx(truth).margin(margin));
}

TEST_CASE("each site of a hot thread has its own time, even beside a sibling that looks the same",
          "[offcpu][capture]") {
  if (!can_trace()) return;
  const Outcome outcome = run(Precedence().command(
      tsuite_command({"offcpu", "--format", "json", "--", workload("wait_sites"), "hot"})));
  for (const char* site : {"ask_left", "ask_right", "ask_seldom", "nap_seldom"})
    check_site(outcome, "hot", site);
}

TEST_CASE("a hot thread's last waits have their stacks, though its program has gone", "[offcpu][capture]") {
  if (!can_trace() || emulated()) return;
  // The shell stops tsuite, its parent, for the last third of the program.
  const std::string script = R"("$0" hot & sleep 0.65; kill -STOP $PPID; wait; sleep 0.05; kill -CONT $PPID)";
  const Outcome outcome = run(Precedence().command(
      tsuite_command({"offcpu", "--format", "json", "--", "sh", "-c", script, workload("wait_sites")})));
  const Json report = outcome.json();
  const Json hot = thread_named(report, "hot");
  CHECK(hot["estimated_ns"].number() + sum(report, "hot", "[no stack]") < 0.15 * hot["off_cpu_ns"].number());
}

TEST_CASE("each site of a crowd of quiet threads has its own time", "[offcpu]") {
  if (!can_trace() || emulated()) return;
  const std::string threads = std::to_string(400 * ((std::thread::hardware_concurrency() + 3) / 4));
  const Outcome outcome = run(Precedence().command(
      tsuite_command({"offcpu", "--format", "json", "--", workload("wait_sites"), "crowd", threads})));
  for (const char* site : {"doze_briefly", "doze_longer"}) check_site(outcome, "member", site);
}

TEST_CASE("threads that live for one wait have its site", "[offcpu][capture]") {
  if (!can_trace()) return;
  const Outcome outcome = run(Precedence().command(
      tsuite_command({"offcpu", "--format", "json", "--", workload("wait_sites"), "requests"})));
  check_site(outcome, "request", "read_table");
}

TEST_CASE("--budget costs stacks, and no time", "[offcpu]") {
  if (!can_trace() || emulated()) return;
  const Outcome outcome =
      run_tsuite({"offcpu", "--budget", "0.1", "--format", "json", "--", workload("wait_sites"), "hot"});
  INFO(outcome.err);
  const Json report = outcome.json();
  const Json hot = thread_named(report, "hot");
  CHECK(hot["estimated_ns"].number() > 0.1 * hot["off_cpu_ns"].number());
  CHECK(sum(report, "hot", "") == hot["off_cpu_ns"].number());
  CHECK(hot["off_cpu_ns"].number() > 0.5e9);
}

TEST_CASE("a deadlock from before the trace shows both threads' stacks, for the whole window", "[offcpu]") {
  if (!can_trace()) return;
  const Process deadlock({workload("offcpu_deadlock")});
  deadlock.await("deadlocked");
  const Outcome outcome = run_tsuite(
      {"offcpu", "--wakers", "--format", "json", "-p", std::to_string(deadlock.pid()), "-d", "300ms"});
  INFO(outcome.out << outcome.err);
  const Json report = outcome.json();

  const double window = report["trace"]["duration_ns"].number();
  CHECK(sum(report, "transfer", "transfer", "blocked_ns") == window);
  CHECK(sum(report, "audit", "audit", "blocked_ns") == window);
  for (const Json& row : report["stacks"].items()) {
    if (!has_frame(row, "transfer") && !has_frame(row, "audit")) continue;
    CHECK(contains(row["stack"].dump(), "pthread_mutex_lock"));
    CHECK(contains(row["stack"].dump(), "futex_wait"));
    CHECK_FALSE(has_frame(row, "[truncated]"));
    CHECK(row["waker"]["comm"].text() == "[not woken]");
  }
}

TEST_CASE("--wakers shows the writer above the reader that it woke", "[offcpu]") {
  if (!can_trace()) return;
  // A new process may be woken before it is listed, so one wakeup would not do.
  const std::string script = "(for nap in $(seq 20); do sleep 0.025; done; echo) | cat";
  const Outcome outcome = run_tsuite({"offcpu", "--wakers", "--", "sh", "-c", script});
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(folded_time(outcome.out, {"cat;", "pipe_read_[k];", ";--;", "pipe_write_[k];", ";sh "}) > 0);
  CHECK(folded_time(outcome.out, {"sleep;", "nanosleep_[k];", ";--;", "hrtimer_wakeup_[k];"}) > 0);
}

}  // namespace
}  // namespace tsuite::test
