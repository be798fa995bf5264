// `tsuite offcpu` on files, and other tools on its output.
#include <cmath>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/traces/scenario.hpp"

namespace tsuite::test {
namespace {

constexpr std::string_view all_lines =
    "a 12:<b>;main;fsync;io_schedule_[k] 30000\n"
    "a 12:<b>;main;read;schedule_[k] 9000\n"
    "a 12:<b>;main;read;schedule_[k];[runqueue] 1000\n";

/// A recording in which a thread with an awkward name waits twice.
class Recording {
 public:
  explicit Recording(bool with_stacks = true) {
    Story story;
    const auto stack = [&](std::string_view folded) {
      if (with_stacks) story.with_stack(folded);
    };
    story.thread(7, "a 12;<b>").run(0, 0, 7).begin(1000).run(2000, 0, 0);
    stack("main;read;schedule_[k]");
    story.wake(11'000, 0, 7).in_interrupt().run(12'000, 0, 7).run(20'000, 0, 0, TaskState::uninterruptible);
    stack("main;fsync;io_schedule_[k]");
    story.end(50'000);

    path_ = folder.write("trace.data", recording_of(story));
  }

  Outcome offcpu(std::vector<std::string> options) const {
    options.insert(options.begin(), {"offcpu", "-i", path_});
    return run_tsuite(options);
  }

  TempDir folder;

 private:
  std::string path_;
};

/// Debian ships flamegraph.pl inside libdevel-nytprof-perl.
std::optional<std::string> flamegraph_pl() {
  const std::string debian = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";
  if (path_exists(debian)) return debian;
  return have_program("flamegraph.pl") ? std::optional<std::string>("flamegraph.pl") : std::nullopt;
}

TEST_CASE("offcputime's options have offcputime's meanings", "[offcpu]") {
  const Recording recording;
  const Outcome plain = recording.offcpu({});
  CHECK(plain.out == all_lines);
  CHECK(plain.err.empty());
  CHECK(recording.offcpu({"-f", "-u"}).out == all_lines);
  CHECK(recording.offcpu({"-k"}).out.empty());
  CHECK(recording.offcpu({"-U", "-m", "10001"}).out == "a 12:<b>;main;fsync 30000\n");
  CHECK(recording.offcpu({"-K", "-M", "10ms"}).out ==
        "a 12:<b>;schedule_[k] 9000\na 12:<b>;schedule_[k];[runqueue] 1000\n");
  CHECK(recording.offcpu({"--state", "2", "--delimited", "--by", "thread"}).out ==
        "a 12:<b>/7;main;fsync;-;io_schedule_[k] 30000\n");
  CHECK(recording.offcpu({"--time", "0.03,0.04"}).out == "a 12:<b>;main;fsync;io_schedule_[k] 10000\n");
}

TEST_CASE("offcpu explains options that cannot be meant", "[offcpu]") {
  const Recording recording;
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"-d"}, "--delimited"},
      {{"-d", "-f"}, "--delimited"},
      {{"-df"}, "--delimited"},
      {{"-u", "-k"}, "leave nothing to show"},
      {{"-U", "-K"}, "leave nothing to show"},
      {{"-m", "2ms", "-M", "1000"}, "-m is longer than -M"},
      {{"--state", "Q"}, "R S D I T t P"},
      {{"-f", "--format", "json"}, "-f asks for folded stacks"},
      {{"-F", "99"}, "--wall"},
      {{"--call-graph", "none"}, "needs stacks"}};
  for (const auto& [options, advice] : cases) {
    const Outcome outcome = recording.offcpu(options);
    INFO(options[0] << ": " << outcome.err);
    CHECK(outcome.status == 2);
    CHECK(contains(outcome.err, advice));
  }
}

TEST_CASE("offcpu on a trace without stacks says how to record them", "[offcpu]") {
  const Outcome outcome = Recording(false).offcpu({});
  INFO(outcome.err);
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  CHECK(contains(outcome.err, "stacks"));
  CHECK(contains(outcome.err, "tsuite record"));
}

TEST_CASE("the ending of -o picks a flame graph, which shows the warnings", "[offcpu]") {
  const Recording recording;
  const std::string path = recording.folder.file("off.svg");
  REQUIRE(recording.offcpu({"--wall", "-o", path}).status == 0);
  const std::string svg = read_file(path).value();
  CHECK(contains(svg, "<title>a 12;&lt;b&gt; (49.0 ms, 100.0%)</title>"));
  CHECK(contains(svg, "the trace has no CPU samples"));
}

TEST_CASE("offcpu marks the host's ids in every format, wherever it shows an id", "[offcpu]") {
  Story story;
  story.info.pid_namespace = true;
  story.thread(7, "db")
      .thread(8, "client")
      .run(0, 0, 7)
      .run(0, 1, 8)
      .begin(1)
      .run(10, 0, 0)
      .with_stack("main");
  story.wake(30, 1, 7, 0).with_stack("post").run(30, 0, 7).end(40);
  const TempDir folder;
  const std::string path = folder.write("trace.data", recording_of(story));
  const auto report = [&](const std::string& by, const std::string& format) {
    return run_tsuite({"offcpu", "-i", path, "--wakers", "--by", by, "--format", format});
  };
  CHECK(report("thread", "folded").out == "db/7*;main;--;post;client/8* 20\n");
  CHECK(contains(report("thread", "svg").out, "<title>db/7* ("));
  CHECK(contains(report("thread", "table").out, "\ndb/7* "));
  CHECK(contains(report("thread", "table").out, "* The host's id"));
  CHECK(
      report("thread", "csv").out.ends_with(",host_ids\ndb,7,20000,1,20000,0,0,0,main,client/8*,post,tid\n"));
  CHECK(report("thread", "json").json()["stacks"].items().at(0)["host_ids"].boolean());
  CHECK(report("comm", "json").json()["threads"].items().at(0)["host_ids"].boolean());
  CHECK_FALSE(contains(report("comm", "table").out, "*"));
}

TEST_CASE("flamegraph.pl reads the folded lines unchanged", "[offcpu]") {
  const std::optional<std::string> program = flamegraph_pl();
  if (!program) return;
  const Outcome outcome = run({"perl", "-S", *program, "--countname", "us"}, Recording().offcpu({}).out);
  CHECK(outcome.err.empty());
  // Its versions differ in how they print markup and the kernel's mark.
  CHECK(contains(outcome.out, "<title>a 12:"));
  CHECK(contains(outcome.out, "main (40,000 us, 100.00%)"));
  CHECK(contains(outcome.out, "fsync (30,000 us, 75.00%)"));
  CHECK(contains(outcome.out, "[runqueue] (1,000 us, 2.50%)"));
}

TEST_CASE("pprof reads the profile", "[offcpu]") {
  if (!have_program("go")) return;
  const Recording recording;
  const std::string path = recording.folder.file("off.pb.gz");
  REQUIRE(recording.offcpu({"--format", "pprof", "-o", path}).status == 0);
  const Outcome outcome = run({"go", "tool", "pprof", "-traces", path});
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  std::string words;
  for (const std::string_view line : split(outcome.out, '\n')) {
    for (const std::string_view word : split(line, ' ')) words.append(word).append(" ");
  }
  CHECK(contains(words, "Type: off_cpu Duration: 49ms, Total samples = 40ms"));
  CHECK(contains(words, " 30ms io_schedule fsync main a 12;<b> "));
  CHECK(contains(words, " 1ms [runqueue] schedule read main a 12;<b> "));
}

TEST_CASE("a file like simpleperf's has its off-CPU time under the stacks of its samples", "[offcpu]") {
  const std::string file = simpleperf_file(GENERATE(false, true));
  CHECK(run_tsuite({"offcpu", "-i", "-", "--format", "json"}, file).json()["off_cpu_ns"].integer() ==
        180'000'000);
  CHECK(contains(run_tsuite({"offcpu", "-i", "-"}, file).out,
                 ";main;android::Looper::pollInner;__epoll_pwait 100000\n"));
}

TEST_CASE("simpleperf's recording has the off-CPU time that simpleperf reports", with_samples("[offcpu]")) {
  const std::string path = sample_trace("public/simpleperf-4.19-arm64-offcpu.data");
  const Json report = run_tsuite({"offcpu", "-i", path, "--format", "json"}).json();
  // simpleperf leaves out the four waits that the trace's end cuts off, and starts each other one at its
  // sample, a little before the switch. This figure is from the file's switch records.
  constexpr double unfinished = 16'845'678;
  CHECK(report["off_cpu_ns"].number() - unfinished == Approx(344'124'304).epsilon(0.005));
}

/// Returns the wall time of all threads.
double check_wall_lines(const std::string& path) {
  const Json report = run_tsuite({"offcpu", "-i", path, "--wall", "--format", "json"}).json();
  double wall = 0;
  for (const Json& thread : report["threads"].items()) {
    CHECK(thread["wall_ns"].integer() <= report["trace"]["duration_ns"].integer());
    wall += thread["wall_ns"].number();
  }
  const std::string folded = run_tsuite({"offcpu", "-i", path, "--wall"}).out;
  double lines = 0;
  for (const std::string_view line : split(folded, '\n')) {
    lines += 1000 * std::stod(std::string(line.substr(line.rfind(' '))));
  }
  CHECK(wall > 0);
  CHECK(std::abs(lines - wall) <= 500);
  return wall;
}

TEST_CASE("in every format, each thread's wall-clock lines add up to its life", "[offcpu]") {
  const Crowd crowd;
  for (const std::string& format : all_formats()) {
    INFO(format);
    CHECK(check_wall_lines(ScenarioFile(crowd.scenario, format).path()) ==
          80 * static_cast<double>(crowd.duration_ns));
  }
}

TEST_CASE("on perf's recording, each thread's wall-clock lines add up to its life",
          with_samples("[offcpu]")) {
  const std::string path = sample_trace("guest/stacks-6.12.perf.data");
  check_wall_lines(path);
}

}  // namespace
}  // namespace tsuite::test
