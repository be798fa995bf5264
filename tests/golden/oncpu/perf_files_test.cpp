// The less plain things that `perf record` writes.
#include <linux/perf_event.h>

#include "common/base/ranges.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/traces/perf_writer.hpp"
#include "tests/support/traces/scenario.hpp"
#include "tests/support/traces/trace_dat_writer.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

/// A file in which thread 7, "app", has mapped a program that is not at hand.
struct AppFile : PerfWriter {
  explicit AppFile(const Options& options = {}) : PerfWriter(options) {
    comm({0, 0, 7, 7}, "app").comm({0, 0, 7, 8}, "app").mapping({0, 0, 7, 7}, 0x1000, 0x1000, "/nowhere/app");
  }

  static std::vector<std::uint64_t> at(std::uint64_t offset) { return {PERF_CONTEXT_USER, 0x1000 + offset}; }
  Outcome run(Words words) const {
    append(words, Words{"-i", "-"});
    return run_tsuite(words, bytes());
  }
  Json profile(const std::string& counter) const {
    return run({"cpu", "report", "--format", "json", "-e", counter}).json();
  }
};

TEST_CASE("a counter that is not time gets none, even at a frequency", "[oncpu]") {
  AppFile file;
  file.declare("page-faults:u", {.config = PERF_COUNT_SW_PAGE_FAULTS, .frequency = 4000});
  file.counter_sample({1000, 0, 7, 7}, "page-faults:u", 1, AppFile::at(0x10));
  file.counter_sample({9000, 0, 7, 7}, "page-faults:u", 199, AppFile::at(0x20));
  const Json report = file.profile("faults");
  CHECK(report["events"].integer() == 200);
  CHECK(report["total_ns"].is_null());
  CHECK(report["functions"].items().at(0)["self_share"].number() == Approx(0.995));
}

TEST_CASE("each member of a group weighs what it counted since the sample before", "[oncpu]") {
  const bool inherited = GENERATE(false, true);
  AppFile file({.recorder = {.big_endian = GENERATE(false, true)}});
  file.declare("cpu-clock:S", {.frequency = 1000, .reads_group = true, .inherited = inherited});
  file.declare("page-faults", {.config = PERF_COUNT_SW_PAGE_FAULTS, .reads_group = true});
  const auto sample = [&](std::int64_t us, int tid, std::uint64_t clock, std::uint64_t faults) {
    file.counter_sample({us, 0, 7, tid}, "cpu-clock:S", 1, AppFile::at(0x10),
                        {{"cpu-clock:S", clock}, {"page-faults", faults}});
  };
  sample(1000, 7, 1'000'000, 40);
  sample(2000, 7, 2'000'000, 40);
  sample(3000, 8, 3'000'000, 100);
  CHECK(file.profile("cpu-clock")["total_ns"].integer() == (inherited ? 5'000'000 : 3'000'000));
  const Json faults = file.profile("page-faults");
  CHECK(faults["samples"].integer() == 2);
  CHECK(faults["events"].integer() == (inherited ? 140 : 100));
  CHECK(faults["total_ns"].is_null());
}

TEST_CASE("both kinds of core are one profile", "[oncpu]") {
  AppFile file;
  file.declare("cpu_core/cycles/P", {.type = PERF_TYPE_HARDWARE, .config = 4ULL << 32U, .frequency = 1000});
  file.declare("cpu_atom/cycles/P", {.type = PERF_TYPE_HARDWARE, .config = 8ULL << 32U, .frequency = 1000});
  file.counter_sample({1000, 0, 7, 7}, "cpu_core/cycles/P", 3000, AppFile::at(0x10));
  file.counter_sample({9000, 1, 7, 8}, "cpu_atom/cycles/P", 1000, AppFile::at(0x20));
  const Json report = file.profile("cycles");
  CHECK(report["events"].integer() == 4000);
  CHECK(report["total_ns"].integer() == 2'000'000);
  CHECK(contains(file.run({"cpu", "report", "-e", "cpu_atom/cycles/"}).err, "every kind of core"));
}

TEST_CASE("ramping cycles give a public file no more time than it covers", with_samples("[oncpu]")) {
  const Json report = run_tsuite({"cpu", "report", "--format", "json", "-i",
                                  sample_trace("public/perf-zstd-6.5-arm64-nosched.data")})
                          .json();
  CHECK(report["total_ns"].integer() > 0);
  CHECK(report["total_ns"].integer() <= report["trace"]["duration_ns"].integer());
}

TEST_CASE("a program that is gone after its exec can be the target", "[oncpu]") {
  AppFile file;
  file.bare_sample({1000, 0, 7, 7}, "cpu-clock", 1'000'000, AppFile::at(0x10));
  file.comm({1500, 0, 7, 7}, "server").comm({1500, 0, 7, 8}, "server");
  file.bare_sample({2000, 0, 7, 7}, "cpu-clock", 1'000'000, AppFile::at(0x20));
  CHECK(file.run({"cpu", "report", "--comm", "app", "--format", "folded"}).out ==
        "app;[truncated];app+0x10 1000\n");
  CHECK(contains(file.run({"cpu", "report", "--comm", "neither"}).err, "no thread in the trace matches"));
}

TEST_CASE("a tracepoint is counted by stack, in every format", "[oncpu]") {
  const Task app{7, "app"};
  Scenario scenario;
  scenario.run(10, 0, app);
  for (int i = 0; i < 5; ++i) {
    scenario.add(20 + i, 0, "sched_stat_runtime", {app.comm, app.tid, 100})
        .with_stack(i < 3 ? "tick;update_curr" : "yield;update_curr");
  }
  scenario.run(30, 0, {}).wake(40, 0, app, 0).with_stack("timer;wake");
  const ScenarioFile file(scenario, GENERATE(from_range(all_formats())));
  const auto folded = [&](const char* name) {
    return file.run({"cpu", "report", "-e", name, "--format", "folded"});
  };
  const std::string expected = "app;tick_[k];update_curr_[k] 3\napp;yield_[k];update_curr_[k] 2\n";
  CHECK(folded("sched:sched_stat_runtime").out == expected);
  CHECK(folded("sched_stat_runtime").out == expected);
  CHECK(folded("sched:sched_waking").out == "swapper;timer_[k];wake_[k] 1\n");
  CHECK(folded("sched:sched_migrate_task").status == 1);
  for (const char* name : {"sched:sched_stat_runtime", "sched:sched_waking", "sched:sched_switch"}) {
    CHECK(file.report({"cpu", "report", "-e", name})["trace"]["events"].integer() ==
          file.report({"info"})["trace"]["events"].integer());
  }
  CHECK(contains(file.run({"cpu", "report"}).err, "give -e a tracepoint"));
}

TEST_CASE("a trace's only tracepoint needs no naming", "[oncpu]") {
  Scenario scenario;
  scenario.run(10, 0, {7, "app"}).trace.clear();
  scenario.add(20, 0, "sched_stat_runtime", {"app", 7, 100})
      .add(30, 0, "sched_stat_runtime", {"app", 7, 100});
  const ScenarioFile file(scenario, GENERATE(from_range(all_formats())));
  CHECK(file.report({"info"})["reports"].items().at(8).dump() ==
        R"({"command":"cpu report","works":true,"lacks":null})");
  const Json report = file.report({"cpu", "report"});
  CHECK(report["samples"].integer() == 2);
  CHECK(report["trace"]["events"].integer() == 2);
  CHECK(report["total_ns"].is_null());
}

TEST_CASE("info says that one of several tracepoints must be named", "[oncpu]") {
  const std::string text =
      "app 7 [000] 1.000001: syscalls:sys_enter_brk: brk: 0x0\n"
      "app 7 [000] 1.000001: syscalls:sys_exit_brk: 0x0\n";
  CHECK(contains(run_tsuite({"info", "-"}, text).out,
                 "cpu report       in part: it lacks CPU samples, so -e must name a tracepoint\n"));
  const Json report =
      run_tsuite({"cpu", "report", "-i", "-", "-e", "sys_exit_brk", "--format", "json"}, text).json();
  CHECK(report["samples"].integer() == 1);
  CHECK(report["trace"]["events"].integer() == 2);
}

TEST_CASE("a sample without a period is not called one cycle", "[oncpu]") {
  const std::string bare = "app 7 cycles:\n\t1234 work (/bin/app)\n\n";
  CHECK(run_tsuite({"cpu", "report", "-i", "-"}, bare + bare).out.starts_with("2 samples of cycles\n"));
  CHECK(contains(run_tsuite({"flame"}, bare + bare).out, "work (2 samples,"));
  CHECK(contains(run_tsuite({"cpu", "report", "-i", "-", "--format", "svg"}, bare + bare).out,
                 "work (2 samples,"));
  CHECK(contains(run_tsuite({"flame"}, "app 7 1.000001:  500 cycles:\n\t1234 work (/bin/app)\n").out,
                 "work (500 cycles,"));
}

TEST_CASE("the parts of perf record --threads are one trace", "[formats]") {
  const Crowd crowd;
  PerfWriter file({.compression = GENERATE(0, 81), .cpus = 8});
  const TempDir folder;
  for (int part = 0; part < 3; ++part) {
    for (const Traced& event : crowd.scenario.trace) {
      if (event.cpu % 3 == part) file.sample(event);
    }
    folder.write("data." + std::to_string(part), file.end_round().end_round().take_part());
  }
  folder.write("data.3", "");
  constexpr int directory_format = 24;
  const std::string header = file.feature(directory_format, Packer().u64(1).bytes).end_round().bytes();
  const std::string path = folder.write("data", header);
  const Words latency = {"sched", "latency", "--format", "csv", "-i"};
  const auto read = [&](const std::string& input, std::string_view piped = {}) {
    Words words = latency;
    words.push_back(input);
    return run_tsuite(words, piped);
  };
  const Outcome whole = read("-", crowd.scenario.bytes("perf.data"));
  REQUIRE(whole.status == 0);
  CHECK(read(path).out == whole.out);
  const Outcome by_folder = read(folder.file(""));
  CHECK(by_folder.out == whole.out);
  CHECK(by_folder.err == whole.err);
  CHECK(contains(read("-", header).err, "only one part"));
  folder.write("data.3", "cut");
  CHECK(contains(read(path).err, "inside a record at byte 0 of " + path + ".3"));
  folder.write("data.5", "");
  CHECK(contains(read(path).err, "data.4 is missing"));
}

TEST_CASE("the totals of perf record --off-cpu are an off-CPU profile", "[offcpu]") {
  constexpr std::int64_t no_time = 18'446'744'069'414'585;
  const bool by_bpf = GENERATE(false, true);
  AppFile file;
  file.declare("offcpu-time", {.config = PERF_COUNT_SW_BPF_OUTPUT, .frequency = 1, .has_payload = by_bpf});
  const auto add = [&](std::int64_t us, std::uint64_t nanoseconds, std::uint64_t offset) {
    const auto chain = AppFile::at(offset);
    if (!by_bpf) return file.counter_sample({us, 0, 7, 7}, "offcpu-time", nanoseconds, chain);
    const Packer payload = Packer().u32(7).u32(7).u64(nanoseconds).u64(2).u64(chain[0]).u64(chain[1]).u64(0);
    return file.counter_sample({us, 0, 0, 0}, "offcpu-time", 1, {}, {}, payload.bytes);
  };
  file.bare_sample({1000, 0, 7, 7}, "cpu-clock", 1'000'000, AppFile::at(0x10));
  add(by_bpf ? 900'000 : no_time, 700'000'000, 0x20);
  file.exit({1'000'000, 0, 7, 8}).exit({1'000'000, 0, 7, 7}).end_round();
  add(no_time, 30'000'000, 0x30);
  const Outcome folded = file.run({"offcpu"});
  CHECK(folded.out == "app;[truncated];app+0x20 700000\napp;[truncated];app+0x30 30000\n");
  CHECK(contains(folded.err, "totals of perf record --off-cpu"));
  const Json thread = file.run({"offcpu", "--format", "json"}).json()["threads"].items().at(0);
  CHECK(thread["off_cpu_ns"].integer() == 730'000'000);
  CHECK(thread["waits"].is_null());
  CHECK(file.run({"offcpu", "--time", "0,0.5"}).status == 1);
  CHECK(file.run({"cpu", "report", "--format", "json"}).json()["total_ns"].integer() == 1'000'000);
}

TEST_CASE("the same totals are read from the text of perf script", "[offcpu]") {
  const std::string text =
      "app 7 [000] 5.001000: 1000000 cpu-clock: \n\t10 work (/opt/app)\n\n"
      "app 7 [000] 5.003000: 1000000 cpu-clock: \n\t10 work (/opt/app)\n\n"
      "app 7 [000] 18446744069.414584: 700000000 offcpu-time: \n\t20 nap (/opt/app)\n\n";
  CHECK(run_tsuite({"offcpu", "-i", "-"}, text).out == "app;nap 700000\n");
  const Json profile = run_tsuite({"cpu", "report", "--format", "json", "-i", "-"}, text).json();
  CHECK(profile["total_ns"].integer() == 2'000'000);
  CHECK(profile["trace"]["duration_ns"].integer() == 2'000'000);
}

TEST_CASE("switches that perf recorded without -a say so", "[formats]") {
  constexpr std::uint32_t thread_map = 73;
  const bool whole_machine = GENERATE(false, true);
  AppFile file;
  file.record(thread_map, 0, Packer().u64(1).u64(whole_machine ? ~0ULL : 7).u64(0).u64(0).bytes);
  const Trace departures = {switched(10, 0, {7, "app"}, 1, {}), switched(90, 0, {7, "app"}, 1, {})};
  file.add(departures);
  CHECK(contains(file.run({"sched", "latency"}).err, "ran without -a") != whole_machine);
  CHECK(contains(run_tsuite({"sched", "latency", "-i", "-"}, text_of(departures, layout::perf)).err,
                 "unless it is given -a"));
}

TEST_CASE("gpuvis's table of threads gives their processes", "[formats]") {
  Scenario scenario;
  scenario.run(10, 0, {8, "render"}).run(30, 0, {9, "other"}).run(70, 0, {});
  const std::string table = "8 7\n9 9\n11 7\nnonsense\n";
  const std::string file = TraceDatWriter().option(8, table).add(scenario.trace).bytes();
  const Json report = run_tsuite({"sched", "latency", "-p", "7", "--format", "json", "-i", "-"}, file).json();
  REQUIRE(report["threads"].items().size() == 1);
  CHECK(report["threads"].items()[0]["tid"].integer() == 8);
  CHECK(report["threads"].items()[0]["runtime_ns"].integer() == 20'000);
  CHECK(report["trace"]["cpus"].integer() == 1);
}

}  // namespace
}  // namespace tsuite::test
