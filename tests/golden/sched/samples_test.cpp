// Busy traces: a generated one against its own accounts, and other people's against what perf made of them.
#include <algorithm>
#include <map>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traces/scenario.hpp"

namespace tsuite::test {
namespace {

struct PerfRow {
  std::int64_t runs = 0;
  double runtime_ms = 0;
};

/// The rows of `perf sched timehist -s`, by tid.
std::map<std::int64_t, PerfRow> perf_rows(const std::string& path) {
  std::map<std::int64_t, PerfRow> rows;
  const std::string text = read_file(path).value();
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t open = line.rfind('[');
    const std::size_t close = line.rfind(']');
    if (open == std::string_view::npos || close == std::string_view::npos) continue;
    const std::vector<std::string_view> figures = split(line.substr(close + 1), ' ');
    const auto tid = parse_integer<std::int64_t>(split(line.substr(open + 1, close - open - 1), '/').at(0));
    rows[tid.value()] = {parse_integer<std::int64_t>(figures.at(1)).value(),
                         std::stod(std::string(figures.at(2)))};
  }
  return rows;
}

TEST_CASE("sched timehist has each of a crowd's runs, and each CPU's idle time", "[sched]") {
  const Crowd crowd;
  for (const std::string& format : all_formats()) {
    INFO(format);
    const Json report = ScenarioFile(crowd.scenario, format).report({"sched", "timehist", "-S"});
    std::map<std::int64_t, std::vector<std::int64_t>> runs;
    for (const Json& event : report["events"].items()) {
      if (event["tid"].integer() != 0) runs[event["tid"].integer()].push_back(event["run_ns"].integer());
    }
    CHECK(runs.size() == crowd.threads.size());
    for (const auto& [tid, truth] : crowd.threads) CHECK(runs[tid] == truth.runs_ns);
    CHECK(report["cpus"].items().size() == 8);
    for (const Json& cpu : report["cpus"].items())
      CHECK(cpu["idle_ns"].integer() == crowd.duration_ns - crowd.busy_ns.at(cpu["cpu"].integer()));
  }
}

TEST_CASE("sched timehist agrees with perf on each thread's runs", with_samples("[sched]")) {
  const std::string name = GENERATE("sched-6.1", "sched-6.12", "sched-6.12-rt", "sched-6.12-8cpu");
  const std::string trace = sample_trace("guest/" + name + ".perf.data");
  const std::map<std::int64_t, PerfRow> expected = perf_rows(sample_trace("guest/" + name + ".timehist.txt"));
  const Json report = run_tsuite({"sched", "timehist", "-S", "-i", trace, "--format", "json"}).json();

  // perf loses the last run of a thread that has been released, and does not time a CPU's first.
  std::map<std::int64_t, std::vector<std::int64_t>> runs;
  for (const Json& event : report["events"].items()) {
    runs[event["tid"].integer()].push_back(event["run_ns"].is_null() ? 0 : event["run_ns"].integer());
  }
  std::size_t compared = 0;
  for (const auto& item : expected) {
    const std::int64_t tid = item.first;
    if (tid < 0) continue;
    CAPTURE(name, tid);
    std::vector<std::int64_t>& ours = runs[tid];
    const auto count = static_cast<std::size_t>(item.second.runs);
    REQUIRE(ours.size() >= count);
    CHECK(ours.size() <= count + 1);
    double runtime_ms = 0;
    for (std::size_t i = 0; i < count; ++i) runtime_ms += static_cast<double>(ours[i]) / 1e6;
    CHECK(runtime_ms == Approx(item.second.runtime_ms).margin(0.002));
    ++compared;
  }
  CHECK(compared > 50);
  // They differ at the edges, which perf leaves out.
  const std::string summary = read_file(sample_trace("guest/" + name + ".timehist.txt")).value();
  for (const Json& cpu : report["cpus"].items()) {
    const std::string words = " " + std::to_string(cpu["cpu"].integer()) + " idle for";
    const double idle_ms = std::stod(summary.substr(summary.find(words) + words.size()));
    CHECK(cpu["idle_ns"].number() / 1e6 == Approx(idle_ms).epsilon(0.02));
  }
}

void check_blame(const std::string& trace) {
  const std::vector<Json> threads =
      run_tsuite({"sched", "latency", "--blame", "-i", trace, "--format", "json"}).json()["threads"].items();
  CHECK_FALSE(threads.empty());
  for (const Json& thread : threads) {
    std::int64_t sum = 0;
    for (const Json& part : thread["blame"].items()) sum += part["ns"].integer();
    CHECK(sum == thread["delay"]["total_ns"].integer());
    CHECK(thread["other_cpu_idle_ns"].integer() <= sum);
  }
}

TEST_CASE("blame adds up to the delay in every format", "[sched]") {
  const Crowd crowd;
  for (const std::string& format : all_formats()) check_blame(ScenarioFile(crowd.scenario, format).path());
  check_blame(TempDir().write("perf.data", simpleperf_file(true)));
}

TEST_CASE("blame adds up to the delay in every sample trace", with_samples("[sched]")) {
  const std::string name =
      GENERATE("guest/sched-6.12-rt.perf.data", "guest/v7-6.12.trace.dat", "guest/ftrace-6.12.txt",
               "public/perf-6.3-x86-pidns.data", "public/report-raw-arm64-lisa.txt",
               "public/simpleperf-4.19-arm64-offcpu.data");
  const std::string trace = sample_trace(name);
  CAPTURE(name);
  check_blame(trace);
}

void check_tables(const std::string& trace, std::int64_t switches) {
  for (std::vector<std::string> words :
       std::vector<std::vector<std::string>>{{"latency", "--blame", "--worst", "5", "--hist"},
                                             {"latency", "--baseline", trace},
                                             {"timehist", "-SwMn", "--state"},
                                             {"map", "--timeline"}}) {
    words.insert(words.begin(), "sched");
    words.insert(words.end(), {"-i", trace});
    const std::string text = run_tsuite(words).out;
    std::size_t widest = 0;
    for (const std::string_view line : split(text, '\n')) widest = std::max(widest, display_width(line));
    CAPTURE(words);
    CHECK((widest > 60 && widest <= 100));
  }
  const std::string map = run_tsuite({"sched", "map", "-i", trace}).out;
  CHECK(std::count(map.begin(), map.end(), '*') == switches);
}

TEST_CASE("a crowd's tables fit 100 columns, and its map has every switch", "[sched]") {
  const Crowd crowd;
  check_tables(ScenarioFile(crowd.scenario).path(), crowd.counts.at("sched_switch"));
}

TEST_CASE("the scheduler's tables fit 100 columns, and the map has every switch", with_samples("[sched]")) {
  const std::string trace = sample_trace("guest/sched-6.12-8cpu.perf.data");
  check_tables(trace, 3546);
}

}  // namespace
}  // namespace tsuite::test
