// `tsuite record -i`: the whole command, with a file in place of the kernel.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/traces/scenario.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

constexpr uid_t stranger = 65534;

/// A folder to run in, and a trace elsewhere to convert.
struct Bench {
  Outcome record(Words options) const {
    options.insert(options.begin(), {"record", "-i", input});
    return run_tsuite(options, {}, folder.path());
  }
  std::string listing() const {
    Words names = list_directory(folder.path());
    std::sort(names.begin(), names.end());
    return join(names, " ");
  }
  std::string contents(std::string_view name) const { return read_file(folder.file(name)).value(); }
  struct stat status(std::string_view name) const {
    struct stat found {};
    REQUIRE(lstat(folder.file(name).c_str(), &found) == 0);
    return found;
  }
  /// The window of a recording, in milliseconds, and its longest delay.
  std::string summary(std::string_view name) const {
    const Json report = run_tsuite({"sched", "latency", "--format", "json", "-i", folder.file(name)}).json();
    std::int64_t longest = 0;
    for (const Json& thread : report["threads"].items()) {
      if (const Json most = thread["delay"]["max_ns"]; !most.is_null())
        longest = std::max(longest, most.integer());
    }
    return fmt::format("{} ms, longest delay {} ms", report["trace"]["duration_ns"].integer() / 1'000'000,
                       longest / 1'000'000);
  }

  TempDir folder;
  std::string input = source_file("tests/data/version-1.data");
};

/// For 10 s a worker is woken each 100 ms, and waits 1 ms for its CPU, or as long as `stalls` says for that
/// turn.
std::string trace_with_stalls(const TempDir& folder, const std::map<int, int>& stalls) {
  Story story;
  story.thread(7, "worker").begin(0);
  for (int turn = 0; turn < 100; ++turn) {
    const int woken = turn * 100'000 + 90'000;
    const int delay = stalls.contains(turn) ? stalls.at(turn) * 1000 : 1000;
    story.wake(woken, 0, 7).run(woken + delay, 0, 7).run(woken + delay + 500, 0, 0);
    for (int tick = 0; tick < 256; ++tick) story.add(woken + delay + 500, no_cpu, Mark{Mark::Kind::tick});
  }
  story.end(10'000'000);
  return folder.write("stalls.data", recording_of(story));
}

TEST_CASE("The version 1 file gives the report that it always has", "[recording]") {
  const Json report = run_tsuite({"sched", "latency", "-p", "--format", "json", "-i",
                                  source_file("tests/data/version-1.data")})
                          .json();
  CHECK(report["trace"]["duration_ns"].integer() == 50'000);
  CHECK(report["trace"]["lost_events"].integer() == 6);
  std::map<std::int64_t, std::string> rows;
  for (const Json& thread : report["threads"].items()) {
    if (thread["comm"].is_null()) continue;
    rows[thread["tid"].integer()] =
        fmt::format("{} ran {} delayed {}", thread["comm"].text(), thread["runtime_ns"].integer(),
                    thread["delay"]["total_ns"].integer());
  }
  CHECK(rows[7] == "server ran 22000 delayed 3000");
  CHECK(rows[9] == "a b ran 10000 delayed 20000");
}

TEST_CASE("A recording is private, and the one before it is kept", "[recording]") {
  const Bench bench;
  bench.folder.write("tsuite.data", "the earlier one");
  REQUIRE(bench.record({}).status == 0);
  CHECK(bench.listing() == "tsuite.data tsuite.data.old");
  CHECK(bench.contents("tsuite.data.old") == "the earlier one");
  CHECK((bench.status("tsuite.data").st_mode & 0777U) == 0600);
  const ReadBack copy(bench.contents("tsuite.data"));
  CHECK(spelled_out(copy.info) + spelled_out(copy.events, copy.catalog) ==
        read_file(source_file("tests/data/version-1.txt")).value());
}

TEST_CASE("A recording that fails to start destroys nothing", "[recording]") {
  Bench bench;
  bench.folder.write("tsuite.data", "new");
  bench.folder.write("tsuite.data.old", "old");
  bench.input = "no-such-file";
  CHECK(bench.record({}).status == 1);
  CHECK(run_tsuite({"record", "--", "/no/such/program"}, {}, bench.folder.path()).status != 0);
  CHECK(bench.listing() == "tsuite.data tsuite.data.old");
  CHECK(bench.contents("tsuite.data") + bench.contents("tsuite.data.old") == "newold");
}

TEST_CASE("The user's own link is followed, and a link that another user planted is not", "[recording]") {
  const Bench bench;
  bench.folder.write("precious", "untouched");
  REQUIRE(symlink("elsewhere", bench.folder.file("mine").c_str()) == 0);
  REQUIRE(symlink("precious", bench.folder.file("elsewhere.old").c_str()) == 0);
  for (int twice = 0; twice < 2; ++twice) REQUIRE(bench.record({"-o", "mine"}).status == 0);
  CHECK(S_ISLNK(bench.status("mine").st_mode));
  CHECK(bench.contents("elsewhere").starts_with("TSUITE\r\n"));
  CHECK(bench.contents("precious") == "untouched");

  if (geteuid() != 0) return skip("only root can make another user's link");
  const bool fifo = GENERATE(false, true);
  const std::string planted = bench.folder.file("tsuite.data");
  REQUIRE((fifo ? mkfifo(planted.c_str(), 0666) : symlink("precious", planted.c_str())) == 0);
  REQUIRE(lchown(planted.c_str(), stranger, stranger) == 0);
  CHECK(bench.record({}).err ==
        "tsuite: error: tsuite.data is a link or special file that belongs to another user (65534)\n"
        "tsuite: hint: remove it, or name another file with -o\n");
  CHECK(bench.contents("precious") == "untouched");
}

TEST_CASE("Under sudo the recording belongs to the user who ran it", "[recording]") {
  if (geteuid() != 0) return skip("only root can give a file away");
  const Bench bench;
  run({"env", "SUDO_UID=65534", "SUDO_GID=65533", tsuite_program(), "record", "-i", bench.input}, {},
      bench.folder.path());
  CHECK(bench.status("tsuite.data").st_uid == 65534);
  CHECK(bench.status("tsuite.data").st_gid == 65533);
}

TEST_CASE("A recording can go to standard output or a device, and a full disk is named", "[recording]") {
  const Bench bench;
  const std::string name = GENERATE("-", "/dev/stdout");
  CHECK(ReadBack(bench.record({"-o", name}).out).events.size() == 29);
  const Outcome full = bench.record({"-o", "/dev/full"});
  CHECK(full.status == 1);
  CHECK(full.err.starts_with("tsuite: error: cannot write /dev/full: No space left on device\n"));
  CHECK(bench.listing().empty());
}

TEST_CASE("Options that cannot work together are usage errors", "[recording]") {
  const Bench bench;
  const Words options =
      GENERATE(Words{"--over", "20ms"}, Words{"--max-size", "10"}, Words{"--last", "0"},
               Words{"--sched", "-F", "99"}, Words{"--last", "1", "-o", "-"}, Words{"-o", ""},
               Words{"--cpu", "--last", "1", "--over", "1ms"}, Words{"-e", "no-such-counter"},
               Words{"--stall", "20ms"}, Words{"--sched", "--last", "1", "--stall", "1ms"});
  CHECK(bench.record(options).status == 2);
  CHECK(bench.listing().empty());
}

TEST_CASE("The target and CPUs given to the recorder are the report's defaults", "[recording]") {
  const Bench bench;
  REQUIRE(bench.record({"-t", "9", "-C", "0"}).status == 0);
  const ReadBack back(bench.contents("tsuite.data"));
  CHECK(back.info.target.pids.empty());
  CHECK(back.info.target.tids == std::vector{LocalTid{9}});
  CHECK(back.info.shown_cpus == std::vector<Cpu>{0});
  CHECK_FALSE(back.info.target_is_command);
}

TEST_CASE("Without a stall, the flight recorder saves the end of the trace", "[recording]") {
  Bench bench;
  const TempDir elsewhere;
  bench.input = trace_with_stalls(elsewhere, {{20, 19}});
  REQUIRE(bench.record({"--last", "2s", "--over", "20ms"}).status == 0);
  CHECK(bench.listing() == "tsuite.data");
  CHECK(bench.summary("tsuite.data") == "2000 ms, longest delay 1 ms");
}

TEST_CASE("Each stall is saved, a burst only once more, and the calm at the end replaces none",
          "[recording]") {
  Bench bench;
  const TempDir elsewhere;
  // The first straddles a period of the timeline, with under 20 ms on each side.
  bench.input = trace_with_stalls(elsewhere, {{29, 25}, {31, 30}, {33, 40}, {70, 50}});
  const Outcome outcome = bench.record({"--last", "2s", "--over", "20ms"});
  CHECK(outcome.err.starts_with("tsuite: worker (7) waited 25.0 ms for a CPU, from 2.990000\n"));
  REQUIRE(bench.listing() == "tsuite.data tsuite.data.1 tsuite.data.2 tsuite.data.3");
  CHECK(bench.summary("tsuite.data.1") == "2000 ms, longest delay 25 ms");
  CHECK(bench.summary("tsuite.data.2") == "2000 ms, longest delay 40 ms");
  CHECK(bench.summary("tsuite.data") == "2000 ms, longest delay 50 ms");
  CHECK(bench.summary("tsuite.data.3") == "2000 ms, longest delay 1 ms");
  const auto opening = [&](std::string_view name) {
    return run_tsuite({"why", "-i", bench.folder.file(name)}).out;
  };
  CHECK(opening("tsuite.data.2").starts_with("Saved for a stall of worker (7): 40.0 ms"));
  CHECK_FALSE(contains(opening("tsuite.data.3"), "Saved for"));

  REQUIRE(bench.record({"--last", "2s", "--over", "20ms", "--max-stalls", "1", "-o", "first"}).status == 0);
  CHECK(bench.summary("first") == "2000 ms, longest delay 25 ms");
  CHECK_FALSE(path_exists(bench.folder.file("first.2")));
}

TEST_CASE("A thread that never gets its CPU is a stall too, and is saved once", "[recording]") {
  Story story;
  story.thread(7, "hog").thread(8, "starved").begin(0).run(1, 0, 7).wake(1'000'000, 0, 8);
  for (int ms = 1001; ms < 9000; ++ms) story.add(ms * 1000, no_cpu, Mark{Mark::Kind::tick});
  Bench bench;
  const TempDir elsewhere;
  bench.input = elsewhere.write("starved.data", recording_of(story.end(9'000'000)));
  CHECK(bench.record({"--last", "2s", "--over", "20ms"})
            .err.starts_with("tsuite: starved (8) has waited 1.50 s for a CPU, from 1.000000\n"));
  CHECK(bench.listing() == "tsuite.data tsuite.data.1");
}

TEST_CASE("--stall saves once for each hold-up, however periods cut it, and never for idling",
          "[recording]") {
  Story story;
  const Call mutex{
      story.catalog.intern("futex"), story.catalog.intern("log_lock"), NameId::none, 128, 2, 0x4000};
  story.thread(7, "server").thread(8, "rotator", 7).place(0, 7).place(1, 8).begin(0);
  const auto pass = [&](int from_ms, int until_ms) {
    for (int us = from_ms * 1000; us < until_ms * 1000; us += 250)
      story.add(us, no_cpu, Mark{Mark::Kind::tick});
  };
  const auto take_lock = [&](int ms) {
    story.run(ms * 1000, 0, 0).with_stack("main;write_log;pthread_mutex_lock").with_call(mutex);
  };
  story.run(1000, 0, 0).with_stack("main;poll;do_sys_poll_[k]");
  pass(1, 1900);
  story.wake(1'900'000, 0, 7).in_interrupt().run(1'900'000, 0, 7);
  take_lock(1985);
  story.wake(2'015'000, 1, 7, 0).run(2'015'000, 0, 7);
  pass(2015, 5000);
  take_lock(5000);
  pass(5000, 12'000);
  Bench bench;
  const TempDir elsewhere;
  bench.input = elsewhere.write("held.data", recording_of(story.end(12'000'000)));
  const std::string said = bench.record({"--last", "2s", "--stall", "20ms"}).err;
  CHECK(said.starts_with("tsuite: server (7) was held up for 30.0 ms (user-lock log_lock), from 1.985000\n"));
  CHECK(contains(said, "server (7) has been held up for 1.50 s (user-lock log_lock), from 5.000000\n"));
  CHECK(bench.listing() == "tsuite.data tsuite.data.1 tsuite.data.2");
  for (const char* name : {"tsuite.data", "tsuite.data.1"})
    CHECK(run_tsuite({"why", "-i", bench.folder.file(name)}).out.starts_with("Saved for a stall of"));
  REQUIRE(bench.record({"--last", "2s", "--over", "20ms", "-o", "queue"}).status == 0);
  CHECK_FALSE(path_exists(bench.folder.file("queue.1")));
}

/// A report less its warnings: a recording keeps those about symbols, even for a report that shows no stacks.
std::string findings(const Words& command) {
  Json report = run_tsuite(command).json();
  const Json trace = report["trace"];
  return report
      .set("trace", Json::array().push(trace["duration_ns"]).push(trace["events"]).push(trace["lost_events"]))
      .dump();
}

void check_conversion(const std::string& sample) {
  Bench bench;
  bench.input = sample;
  REQUIRE(bench.record({}).status == 0);
  for (Words report :
       {Words{"sched", "latency", "--blame"}, Words{"sched", "timehist"}, Words{"why", "-a"}}) {
    report.insert(report.end(), {"--format", "json", "-i", sample});
    const std::string original = findings(report);
    report.back() = bench.folder.file("tsuite.data");
    CHECK((findings(report) == original));
  }
}

TEST_CASE("A generated trace gives the same reports once converted", "[recording]") {
  const Crowd crowd;
  for (const char* format : {"perf.data", "trace.dat 7", "ftrace text"}) {
    INFO(format);
    check_conversion(ScenarioFile(crowd.scenario, format).path());
  }
}

TEST_CASE("Another tool's trace gives the same reports once converted", with_samples("[recording]")) {
  const std::string sample = sample_trace(
      GENERATE("guest/sched-6.12.perf.data", "guest/stacks-6.12.perf.data", "guest/v7-6.12.trace.dat",
               "public/perf-6.3-x86-pidns.data", "public/systrace-tgid-8cpu.txt"));
  check_conversion(sample);
}

}  // namespace
}  // namespace tsuite::test
