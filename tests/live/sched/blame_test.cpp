// Blame against the kernel's own accounts: cpu.stat for throttling, and schedstat for the neighbour.
#include <fmt/core.h>
#include <sched.h>

#include <csignal>
#include <optional>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

std::vector<std::string> spinners(const std::string& name, int threads = 1) {
  static const int cpu = sched_getcpu();
  return {workload("pinned_spinners"), name, std::to_string(cpu), std::to_string(threads)};
}

/// Stops a process, and waits until its main thread is off the CPU.
void halt(const Process& process) {
  process.signal(SIGSTOP);
  while (!contains(read_file(fmt::format("/proc/{}/stat", process.pid())).value(), ") T ")) sleep_for(5_ms);
}

double runtime_of(const Process& process) {
  const std::string text = read_file(fmt::format("/proc/{}/schedstat", process.pid())).value();
  return static_cast<double>(parse_integer<std::int64_t>(split(text, ' ').at(0)).value()) / 1e9;
}

/// In seconds.
struct Findings {
  double throttled = 0;
  double neighbour = 0;
  double kernel_throttled = 0;
  double kernel_neighbour = 0;
  double unknown = 0;  // some sandboxes keep switches out of the trace

  void check(double ours, double kernels, double tolerance) const {
    CHECK(ours <= kernels * (1 + tolerance));
    CHECK(ours + unknown >= kernels * (1 - tolerance));
    CHECK(ours > 0);
  }
};

/// Lets a victim, and perhaps a neighbour, spin only while they are traced.
Findings blame_victim(const Cgroup* home, const Cgroup* limited, bool with_neighbour, int threads = 1) {
  Process victim(home != nullptr ? home->command(spinners("victim", threads)) : spinners("victim", threads));
  Process neighbour(spinners("neighbour"));
  for (const Process* process : {&victim, &neighbour}) {
    process->await("ready");
    halt(*process);
  }
  const auto throttled = [&] { return limited != nullptr ? limited->throttled().seconds() : 0; };
  Process tracer(tsuite_command(
      {"sched", "latency", "--blame", "-t", std::to_string(victim.pid()), "--format", "json"}));
  tracer.await("tracing");
  Findings findings{.kernel_throttled = -throttled(), .kernel_neighbour = -runtime_of(neighbour)};
  victim.signal(SIGCONT);
  if (with_neighbour) neighbour.signal(SIGCONT);
  sleep_for(1500_ms);
  halt(neighbour);
  halt(victim);
  sleep_for(150_ms);
  findings.kernel_throttled += throttled();
  findings.kernel_neighbour += runtime_of(neighbour);
  tracer.signal(SIGINT);

  const Json row = tracer.wait().json()["threads"].items().at(0);
  findings.unknown = row["unknown_ns"].number() / 1e9;
  std::int64_t sum = 0;
  for (const Json& part : row["blame"].items()) {
    sum += part["ns"].integer();
    if (part["cause"].text() == "throttled") {
      REQUIRE(limited != nullptr);
      CHECK(part["cgroup"].text() == limited->path());
      findings.throttled += part["ns"].number() / 1e9;
    } else if (part["cause"].text() == "unknown") {
      findings.unknown += part["ns"].number() / 1e9;
    } else if (!part["tid"].is_null() && part["tid"].integer() == neighbour.pid()) {
      findings.neighbour += part["ns"].number() / 1e9;
    }
  }
  CHECK(sum == row["delay"]["total_ns"].integer());
  return findings;
}

TEST_CASE("a neighbour is blamed for all the time that it ran", "[sched]") {
  if (!can_trace()) return;
  const Findings findings = blame_victim(nullptr, nullptr, true);
  findings.check(findings.neighbour, findings.kernel_neighbour, emulated() ? 0.2 : 0.1);
  CHECK(findings.throttled == 0);
}

TEST_CASE("throttled time is within 15% of cpu.stat", "[sched]") {
  if (!can_trace() || !Cgroup::available()) return;
  const bool with_neighbour = GENERATE(false, true);
  CAPTURE(with_neighbour);
  const Cgroup cgroup;
  // Small enough to be spent even on a crowded machine.
  cgroup.set_quota(5_ms);
  const Findings findings = blame_victim(&cgroup, &cgroup, with_neighbour);
  REQUIRE(findings.kernel_throttled > 0.1);
  findings.check(findings.throttled, findings.kernel_throttled, 0.15);
  CHECK(findings.neighbour <= 0.75 * findings.kernel_neighbour);
}

TEST_CASE("a quota on an ancestor, with a short period and several threads", "[sched]") {
  if (!can_trace() || !Cgroup::available()) return;
  const Cgroup parent;
  const Cgroup child(&parent);
  parent.set_quota(1_ms, 15_ms);
  const Findings findings = blame_victim(&child, &parent, true, 3);
  REQUIRE(findings.kernel_throttled > 0.1);
  findings.check(findings.throttled, findings.kernel_throttled, 0.15);
}

TEST_CASE("sched latency --interval prints while it traces", "[sched]") {
  if (!can_trace()) return;
  Process spinner(spinners("spinner"));
  Process tracer(tsuite_command(
      {"sched", "latency", "--interval", "100ms", "-p", std::to_string(spinner.pid()), "--format", "json"}));
  tracer.await("tracing");
  for (int tries = 0; tries < 3000 && split(tracer.out(), '\n').size() < 3; ++tries) sleep_for(20_ms);
  REQUIRE(split(tracer.out(), '\n').size() >= 3);
  tracer.signal(SIGINT);
  const Outcome outcome = tracer.wait();
  const std::vector<std::string_view> lines = split(outcome.out, '\n');
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    CHECK(Json::parse(lines[i])["threads"].items().at(0)["wall_ns"].integer() == 100'000'000);
  }
}

}  // namespace
}  // namespace tsuite::test
