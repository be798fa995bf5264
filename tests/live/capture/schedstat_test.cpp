// The headline: tsuite's figures are the kernel's own.
#include <unistd.h>

#include <csignal>
#include <map>

#include "common/linux/proc.hpp"
#include "tests/live/capture/tracing.hpp"

namespace tsuite::test {
namespace {

struct Schedstat {
  double runtime = 0;
  double delay = 0;
  double switches = 0;
};

double word_of(std::string_view line, std::size_t index) {
  return static_cast<double>(parse_integer<std::int64_t>(split(trim(line), ' ').at(index)).value());
}

std::map<std::int64_t, Schedstat> read_workers(pid_t pid) {
  std::map<std::int64_t, Schedstat> workers;
  for (const LocalTid tid : list_threads(LocalTid{pid})) {
    const std::string text = read_file(thread_file(LocalTid{pid}, tid, "schedstat")).value();
    if (raw(tid) != pid) workers[raw(tid)] = {word_of(text, 0), word_of(text, 1), word_of(text, 2)};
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

struct Trial {
  pid_t pid = 0;
  std::map<std::int64_t, Schedstat> before;
  std::map<std::int64_t, Schedstat> after;
  double stolen = 0;
  Json report;
};

Trial run_trial() {
  Process load({workload("shared_cpu"), "2000"});
  load.await("ready");
  Trial trial{.pid = load.pid(), .before = read_workers(load.pid())};
  const Cpu cpu = read_thread(LocalTid{load.pid()}, LocalTid{load.pid()})->cpu;
  Process tracer(tsuite_command({"sched", "latency", "-p", std::to_string(load.pid()), "--format", "json"}));
  tracer.await("tracing");
  const double stolen_before = stolen_ns(cpu);
  load.signal(SIGUSR1);
  load.await("done");
  trial.stolen = stolen_ns(cpu) - stolen_before;
  tracer.signal(SIGINT);
  trial.report = tracer.wait().json();
  trial.after = read_workers(load.pid());
  return trial;
}

TEST_CASE("every thread on a shared CPU agrees with schedstat", "[capture][schedstat]") {
  if (!can_trace()) return;
  // Some kernels leave certain threads' switches out of every trace. A trial that one of them broke into
  // has unknown time, and says so; the comparison is for one that none did.
  Trial trial = run_trial();
  for (int again = 0; again < 15 && trial.report["trace"]["doubts"].has("broken_chains"); ++again)
    trial = run_trial();
  const auto& [pid, before, after, stolen, report] = trial;
  CHECK(report["trace"]["lost_events"].integer() == 0);

  const double share = emulated() ? 0.15 : 0.03;
  const double each_switch = emulated() ? 120'000 : 5'000;
  std::size_t compared = 0;
  for (const Json& row : report["threads"].items()) {
    const std::int64_t tid = row["tid"].integer();
    if (tid == pid) continue;
    const Schedstat truth{after.at(tid).runtime - before.at(tid).runtime,
                          after.at(tid).delay - before.at(tid).delay,
                          after.at(tid).switches - before.at(tid).switches};
    const Schedstat ours{row["runtime_ns"].number(), row["delay"]["total_ns"].number(),
                         row["switches"].number()};
    fmt::print("{:10} switches {:5} / {:5}   runtime {:7.1f} / {:7.1f} ms   delay {:7.1f} / {:7.1f} ms\n",
               row["comm"].text(), ours.switches, truth.switches, ours.runtime / 1e6, truth.runtime / 1e6,
               ours.delay / 1e6, truth.delay / 1e6);
    CHECK(truth.switches > 10);
    CHECK(std::abs(ours.switches - truth.switches) <= 0.01 * truth.switches);
    const double runtime_slack = share * truth.runtime + (emulated() ? each_switch * truth.switches : 0);
    CHECK(ours.runtime >= truth.runtime - runtime_slack);
    CHECK(ours.runtime <= truth.runtime + runtime_slack + stolen);
    CHECK(std::abs(ours.delay - truth.delay) <= share * truth.delay + each_switch * truth.switches);
    ++compared;
  }
  CHECK(compared == 5);
}

}  // namespace
}  // namespace tsuite::test
