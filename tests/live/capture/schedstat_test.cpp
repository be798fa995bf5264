// The headline: tsuite's figures are the kernel's own.
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <map>

#include "common/linux/proc.hpp"
#include "tests/live/capture/tracing.hpp"
#include "tests/support/missing_switches.hpp"

namespace tsuite::test {
namespace {

struct Figures {
  double runtime = 0;
  double delay = 0;
  double switches = 0;

  void add(const Figures& other, double sign = 1) {
    runtime += sign * other.runtime;
    delay += sign * other.delay;
    switches += sign * other.switches;
  }
};
using ByName = std::map<std::string, Figures>;

double word_of(std::string_view line, std::size_t index) {
  return static_cast<double>(parse_integer<std::int64_t>(split(trim(line), ' ').at(index)).value());
}

/// Waits until the workers are at rest, as schedstat lags behind a thread that runs.
ByName read_workers(const Process& load) {
  load.await_sleep();
  const LocalTid pid{load.pid()};
  ByName workers;
  for (const LocalTid tid : list_threads(pid)) {
    const std::string name(trim(read_file(thread_file(pid, tid, "comm")).value()));
    const std::string text = read_file(thread_file(pid, tid, "schedstat")).value();
    if (tid != pid) workers[name] = {word_of(text, 0), word_of(text, 1), word_of(text, 2)};
  }
  return workers;
}

/// What the hypervisor took from this CPU. A thread holds its CPU meanwhile, but schedstat leaves the time
/// out.
double stolen_ns(Cpu cpu) {
  const std::string stat = read_file("/proc/stat").value();
  const std::string_view line = std::string_view(stat).substr(stat.find(fmt::format("cpu{} ", cpu)));
  return word_of(line, 8) * 1e9 / static_cast<double>(sysconf(_SC_CLK_TCK));
}

struct Totals {
  ByName ours;
  ByName truth;
  double stolen = 0;
  int rounds = 0;
};

/// Traces 200 ms of work. A round in which the kernel kept a switch on that CPU from all tracers is set
/// aside, with its report unread.
void add_round(Totals& totals, const MissingSwitches& missing) {
  Process load({workload("shared_cpu"), "200"});
  load.await("ready");
  const ByName before = read_workers(load);
  const Cpu cpu = read_thread(LocalTid{load.pid()}, LocalTid{load.pid()})->cpu;
  Process tracer(tsuite_command({"sched", "latency", "-p", std::to_string(load.pid()), "--format", "json"}));
  tracer.await("tracing");
  const double stolen_before = stolen_ns(cpu);
  const std::int64_t missing_before = missing.on(cpu);
  load.signal(SIGUSR1);
  load.await("done");
  const ByName after = read_workers(load);
  const bool whole = missing.on(cpu) == missing_before;
  const double stolen = stolen_ns(cpu) - stolen_before;
  tracer.signal(SIGINT);
  const Outcome outcome = tracer.wait();
  if (!whole) return;

  const Json report = outcome.json();
  INFO(outcome.err);
  CHECK(report["trace"]["lost_events"].integer() == 0);
  CHECK_FALSE(report["trace"]["doubts"].has("broken_chains"));
  for (const Json& row : report["threads"].items()) {
    if (row["tid"].integer() == load.pid()) continue;
    const std::string name = row["comm"].text();
    CHECK(row["unknown_ns"].integer() == 0);
    totals.ours[name].add(
        {row["runtime_ns"].number(), row["delay"]["total_ns"].number(), row["switches"].number()});
  }
  for (const auto& [name, figures] : after) {
    totals.truth[name].add(figures);
    totals.truth[name].add(before.at(name), -1);
  }
  totals.stolen += stolen;
  ++totals.rounds;
}

TEST_CASE("every thread on a shared CPU agrees with schedstat", "[capture][schedstat]") {
  if (!can_trace()) return;
  constexpr int rounds = 10;
  const MissingSwitches missing;
  Totals totals;
  int started = 0;
  for (; totals.rounds < rounds && started < 20 * rounds; ++started) add_round(totals, missing);
  fmt::print("{} rounds, and {} set aside for switches that the kernel did not trace\n", totals.rounds,
             started - totals.rounds);
  REQUIRE(totals.rounds == rounds);
  CHECK(totals.ours.size() == 5);

  const double share = emulated() ? 0.15 : 0.03;
  const double each_switch = emulated() ? 120'000 : 5'000;
  for (const auto& [name, ours] : totals.ours) {
    const Figures& truth = totals.truth.at(name);
    fmt::print("{:10} switches {:5} / {:5}   runtime {:7.1f} / {:7.1f} ms   delay {:7.1f} / {:7.1f} ms\n",
               name, ours.switches, truth.switches, ours.runtime / 1e6, truth.runtime / 1e6, ours.delay / 1e6,
               truth.delay / 1e6);
    CHECK(truth.switches > 10);
    CHECK(std::abs(ours.switches - truth.switches) <= 0.01 * truth.switches);
    const double runtime_slack = share * truth.runtime + (emulated() ? each_switch * truth.switches : 0);
    CHECK(ours.runtime >= truth.runtime - runtime_slack);
    CHECK(ours.runtime <= truth.runtime + runtime_slack + totals.stolen);
    CHECK(std::abs(ours.delay - truth.delay) <= share * truth.delay + each_switch * truth.switches);
  }
}

}  // namespace
}  // namespace tsuite::test
