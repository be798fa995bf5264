// Files in other tools' formats, generated and real, against what is known of them.
#include <map>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traces/perf_writer.hpp"
#include "tests/support/traces/scenario.hpp"

namespace tsuite::test {
namespace {

Json info_of(const std::string& path) { return run_tsuite({"info", path, "--format", "json"}).json(); }

/// By name, without the system.
std::map<std::string, std::int64_t> counts_in(const Json& info) {
  std::map<std::string, std::int64_t> counts;
  for (const Json& kind : info["events"].items()) {
    const std::string name = kind["name"].text();
    counts[name.substr(name.find(':') + 1)] = kind["count"].integer();
  }
  return counts;
}

/// Each thread's figures, without what only some formats know.
std::map<std::int64_t, std::string> latencies_in(const std::string& path) {
  std::map<std::int64_t, std::string> figures;
  for (const Json& thread :
       run_tsuite({"sched", "latency", "-i", path, "--format", "json"}).json()["threads"].items()) {
    figures[thread["tid"].integer()] = thread["comm"].dump() + thread["runtime_ns"].dump() + " " +
                                       thread["switches"].dump() + thread["delay"].dump();
  }
  return figures;
}

TEST_CASE("every format gives a crowd's events, and each thread's true figures", "[formats]") {
  const Crowd crowd;
  const auto from_perf_data = latencies_in(ScenarioFile(crowd.scenario).path());
  CHECK(from_perf_data.size() == 80);
  for (const std::string& format : all_formats()) {
    INFO(format);
    const ScenarioFile file(crowd.scenario, format);
    const Json info = file.report({"info"});
    CHECK(counts_in(info) == crowd.counts);
    CHECK(info["trace"]["duration_ns"].integer() == crowd.duration_ns);
    CHECK_FALSE(info["pid_namespace"].boolean());
    CHECK(info["trace"]["doubts"].dump() == "{}");
    CHECK(latencies_in(file.path()) == from_perf_data);
    for (const Json& thread : file.report({"sched", "latency"})["threads"].items()) {
      const Crowd::Account& truth = crowd.threads.at(thread["tid"].integer());
      CHECK(thread["runtime_ns"].integer() == truth.runtime_ns);
      CHECK(thread["delay"]["total_ns"].integer() == truth.delay_ns);
      CHECK(thread["switches"].integer() == std::ssize(truth.runs_ns));
    }
    const Json one = file.report({"sched", "latency", "-t", "4000007"})["threads"].items().at(0);
    CHECK(one["comm"].text() == "crowd-worker-7");
    CHECK(one["runtime_ns"].integer() == crowd.threads.at(4'000'007).runtime_ns);
  }
}

TEST_CASE("info tells of a PID namespace, shifted states, switch records and a counter", "[formats]") {
  const TempDir folder;
  const auto info_from = [&](const std::string& bytes) { return info_of(folder.write("trace", bytes)); };
  const Task task{5007, "inside"};

  PerfWriter contained({.pipe_mode = GENERATE(false, true)});
  contained.comm({0, 0, 2, 2}, "inside").sample(switched(10, 0, task, 1, {}), PerfWriter::Stamp{10, 0, 2, 2});
  CHECK(info_from(contained.bytes())["pid_namespace"].boolean());

  // The idle task cannot be asleep.
  const Json shifted = info_from(text_of({switched(10, 0, {}, 1, task), switched(20, 0, task, 2, {})}));
  CHECK(shifted["trace"]["doubts"].has("shifted_states"));
  CHECK(counts_in(shifted)["sched_switch"] == 2);

  CHECK(counts_in(info_from(simpleperf_file(true)))["PERF_RECORD_SWITCH"] == 9);
  CHECK(counts_in(info_from(profile_file()))["cycles"] == 700);
}

TEST_CASE("each guest recording has the events that its recorder counted", with_samples("[formats]")) {
  for (const std::string name :
       {"sched-6.1.perf.data", "sched-6.12.perf.data", "sched-6.12-rt.perf.data", "sched-6.12-8cpu.perf.data",
        "pipe-6.12.perf.data", "zstd-6.12.perf.data", "stacks-6.12.perf.data", "lock-6.12.perf.data",
        "block-6.12.perf.data", "v6-6.12.trace.dat", "v7-6.12.trace.dat", "v7-6.12.report.txt",
        "ftrace-6.12.txt", "sched-6.12.script.txt", "sched-6.12.script-ns.txt"}) {
    const std::string path = sample_trace("guest/" + name);
    const std::string known =
        sample_trace("guest/" + name.substr(0, name.find('.', name.find("6.") + 2)) + ".counts.txt");
    std::map<std::string, std::int64_t> expected;
    const std::string lines = read_file(known).value();
    for (const std::string_view line : split(lines, '\n')) {
      const auto words = split(line.substr(line.find(':') + 1), ' ');
      expected[std::string(words.at(0))] = parse_integer<std::int64_t>(words.at(1)).value();
    }
    INFO(name);
    CHECK(counts_in(info_of(path)) == expected);
  }
}

TEST_CASE("each public file has its known events", with_samples("[formats]")) {
  struct Known {
    std::string file;
    std::string event;
    std::int64_t count;
  };
  for (const Known& known : {Known{"perf-6.3-x86-pidns.data", "sched_switch", 285},
                             {"perf-pipe-6.3-x86-pidns.data", "sched_switch", 297},
                             {"perf-4.14-x86-switchrec.data", "PERF_RECORD_SWITCH", 2},
                             {"perf-3.8-arm32-nosched.data", "cycles", 700},
                             {"v6-arm64-bart.dat", "sched_switch", 755},
                             {"report-raw-arm64-lisa.txt", "sched_switch", 1856},
                             {"systrace-tgid-8cpu.txt", "sched_switch", 715},
                             {"atrace-missing-tgid.txt", "sched_switch", 72},
                             {"ftrace-desktop-waking.txt", "sched_switch", 28},
                             {"ftrace-shifted-states.txt", "sched_switch", 60}}) {
    const std::string path = sample_trace("public/" + known.file);
    INFO(known.file);
    const Json info = info_of(path);
    CHECK(counts_in(info)[known.event] == known.count);
    CHECK(info["pid_namespace"].boolean() == contains(known.file, "pidns"));
    CHECK(info["trace"]["doubts"].has("shifted_states") == contains(known.file, "shifted"));
    CHECK_FALSE(info["trace"]["doubts"].has("unparsed_lines"));
  }
}

void check_no_scheduler_events(const std::string& path) {
  const Outcome outcome = run_tsuite({"sched", "latency", "-i", path});
  CHECK(outcome.status == 1);
  CHECK(contains(outcome.err, "no sched_switch events"));
  CHECK(contains(outcome.err, "sched record"));
}

TEST_CASE("a file without scheduler events says so, and how to record them", "[formats]") {
  check_no_scheduler_events(TempDir().write("perf.data", profile_file(GENERATE(0, 81, 83))));
}

TEST_CASE("a public file without scheduler events says so", with_samples("[formats]")) {
  for (const std::string name : {"perf-3.8-arm32", "perf-zstd-6.5-arm64", "perf-pipe-zstd2-x86"})
    check_no_scheduler_events(sample_trace("public/" + name + "-nosched.data"));
}

TEST_CASE("times in public files are their owners'", with_samples("[formats]")) {
  const std::string bart = sample_trace("public/v6-arm64-bart.dat");
  const std::string lisa = sample_trace("public/report-raw-arm64-lisa.txt");
  const Json ls = run_tsuite({"sched", "latency", "-i", bart, "-t", "4734", "--format", "json"})
                      .json()["threads"]
                      .items()
                      .at(0);
  CHECK(ls["comm"].text() == "ls");
  INFO(ls["runtime_ns"].integer());
  CHECK((ls["runtime_ns"].integer() + 500) / 1000 == 3474);
  CHECK(info_of(lisa)["trace"]["duration_ns"].integer() == 6'676'497'000);
}

/// The nanoseconds on and off the CPU, from the text of a simpleperf file.
std::pair<std::int64_t, std::int64_t> times_in_script(const std::string& path) {
  const std::string text = run_tsuite({"script", "-i", path, "--ns"}).out;
  CHECK(contains(text, "android::Looper::pollInner"));
  std::int64_t on = 0;
  std::int64_t off = 0;
  std::map<std::string_view, Nanos> left;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t cpu = line.find(" [00");
    if (line.starts_with('\t') || cpu == std::string_view::npos) continue;
    const std::string_view tid = line.substr(cpu - 5, 5);
    const auto words = split(line.substr(cpu), ' ');
    const Nanos time = parse_duration(words.at(1).substr(0, words[1].size() - 1)).value();
    if (words.at(3) == "cpu-clock:") on += parse_integer<std::int64_t>(words[2]).value();
    if (words[3] == "OUT") left[tid] = time;
    if (words[3] == "IN" && left.contains(tid)) off += (time - left[tid]).count();
  }
  return {on, off};
}

TEST_CASE("script gives the times and names of a file like simpleperf's", "[formats]") {
  const TempDir folder;
  const std::string path = folder.write("perf.data", simpleperf_file(GENERATE(false, true)));
  CHECK(info_of(path)["format"].text() == "perf.data (simpleperf)");
  const auto [on, off] = times_in_script(path);
  CHECK(on == 52'000'000);
  CHECK(off == 180'000'000);
}

TEST_CASE("simpleperf's file gives simpleperf's times", with_samples("[formats]")) {
  const std::string path = sample_trace("public/simpleperf-4.19-arm64-offcpu.data");
  const auto [on, off] = times_in_script(path);
  CHECK(on == 52'000'000);
  // simpleperf counts only waits that end, and from the sample a few microseconds before each switch record.
  CHECK(off <= 344'124'304);
  CHECK(off >= 344'124'304 - 96 * 15'000);
}

TEST_CASE("a recording and the text that its own tool prints give the same figures",
          with_samples("[formats]")) {
  for (const auto& [binary, text] : {std::pair("sched-6.12.perf.data", "sched-6.12.script-ns.txt"),
                                     {"v7-6.12.trace.dat", "v7-6.12.report.txt"}}) {
    const std::string first = sample_trace(std::string("guest/") + binary);
    const std::string second = sample_trace(std::string("guest/") + text);
    const auto expected = latencies_in(first);
    CHECK(expected.size() > 70);
    CHECK(latencies_in(second) == expected);
  }
}

}  // namespace
}  // namespace tsuite::test
