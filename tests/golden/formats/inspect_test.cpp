// info and script, and whole reports from the same story in several formats.
#include <linux/perf_event.h>

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traces/perf_writer.hpp"
#include "tests/support/traces/trace_dat_writer.hpp"

namespace tsuite::test {
namespace {

const Task idle;
const Task a{7, "a"};
const Task b{8, "b"};

std::string script(std::string_view file, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"script", "-i", "-"});
  const Outcome outcome = run_tsuite(options, file);
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  return outcome.out;
}

std::string short_file() {
  return PerfWriter()
      .add({switched(10, 0, idle, 0, a), woke(20, 0, a, b), switched(30, 1, idle, 0, b),
            switched(40, 0, a, 256, idle)})
      .bytes();
}

TEST_CASE("info says what a file holds and what it can feed", "[formats]") {
  const TempDir folder;
  const std::string path = folder.write(
      "trace.dat.gz",
      gzipped(TraceDatWriter().add({switched(10, 0, idle, 0, a), switched(40, 0, a, 1, idle)}).bytes()));
  const Outcome outcome = run_tsuite({"info", path});
  CHECK(outcome.err.empty());
  CHECK(outcome.out ==
        "TRACE\n"
        "Format        trace.dat 6\n"
        "Host          testhost\n"
        "Kernel        6.1.0\n"
        "Architecture  testarch\n"
        "CPUs          1\n"
        "Time          30.0 us, from 0.000010 to 0.000040\n"
        "Threads       1\n"
        "Lost events   0\n"
        "\n"
        "EVENT               COUNT  WITH A STACK\n"
        "sched:sched_switch      2             0\n"
        "Total                   2             0\n"
        "\n"
        "REPORT           WORKS\n"
        "sched latency    in part: it lacks sched_waking or sched_wakeup events\n"
        "sched timehist   in part: it lacks sched_waking or sched_wakeup events\n"
        "sched map        yes\n"
        "export           yes\n"
        "offcpu           no: it needs stacks at sched_switch\n"
        "why              in part: it lacks sched_waking or sched_wakeup events\n"
        "lock report      no: it needs lock:contention_begin and _end events\n"
        "block latency    no: it needs block_rq_issue and block_rq_complete events\n"
        "cpu report       no: it needs CPU samples\n"
        "syscall latency  no: it needs sys_enter and sys_exit events\n"
        "irq latency      no: it needs irq_handler, softirq or irq_vectors events\n");
  CHECK(run_tsuite({"info", "-i", path}).out == outcome.out);
  CHECK(run_tsuite({"info", "-i", path, path}).status == 2);
  CHECK(run_tsuite({"info"}, "", folder.path()).status == 1);
}

TEST_CASE("info's JSON has null for what the file does not say", "[formats]") {
  const Json json =
      run_tsuite({"info", "-", "--format", "json"}, "a title\n" + text_of({woke(20, 0, a, b)})).json();
  CHECK(json["format"].text() == "ftrace text");
  CHECK(json["kernel"].is_null());
  CHECK(json["events"].dump() == R"([{"name":"sched:sched_waking","count":1,"with_stack":0}])");
  CHECK(json["reports"].items().at(0).dump() ==
        R"({"command":"sched latency","works":false,"lacks":"sched_switch events"})");
  CHECK(json["trace"]["warnings"].dump() == R"(["1 line was not understood; the first is line 1"])");
}

TEST_CASE("script prints perf's layout, and keeps to the target, the CPUs and the window", "[formats]") {
  const std::string lines[] = {
      "         swapper     0 [000]     0.000010:       sched:sched_switch: prev_comm=swapper prev_pid=0 "
      "prev_prio=120 prev_state=R ==> next_comm=a next_pid=7 next_prio=120\n",
      "               a     7 [000]     0.000020:       sched:sched_waking: comm=b pid=8 prio=120 "
      "target_cpu=000\n",
      "         swapper     0 [001]     0.000030:       sched:sched_switch: prev_comm=swapper prev_pid=0 "
      "prev_prio=120 prev_state=R ==> next_comm=b next_pid=8 next_prio=120\n",
      "               a     7 [000]     0.000040:       sched:sched_switch: prev_comm=a prev_pid=7 "
      "prev_prio=120 prev_state=R+ ==> next_comm=swapper next_pid=0 next_prio=120\n"};
  const std::string file = short_file();
  CHECK(script(file) == lines[0] + lines[1] + lines[2] + lines[3]);
  CHECK(script(file, {"-t", "8"}) == lines[1] + lines[2]);
  CHECK(script(file, {"-C", "1"}) == lines[2]);
  CHECK(script(file, {"--time", "0.000015,0.000035"}) == lines[1] + lines[2]);
  CHECK(script(file, {"-E", "1"}) == lines[0]);
  CHECK(script(file, {"--ns", "--show-pid", "--time", "0.000015,0.000025"}) ==
        "               a     7/7     [000]     0.000020000:       sched:sched_waking: comm=b pid=8 prio=120 "
        "target_cpu=000\n");
  CHECK(run_tsuite({"script", "-i", "-", "-t", "99"}, file).status == 1);
}

TEST_CASE("script prints stacks leaf first, and reads them back", "[formats]") {
  const TempDir folder;
  const std::string kallsyms =
      folder.write("kallsyms", "ffffffff81000100 T schedule\nffffffff81000300 T _etext\n");
  PerfWriter file;
  file.comm({0, 0, 7, 7}, "app").mapping({0, 0, 7, 7}, 0x1000, 0x1000, "/nowhere/app");
  file.bare_sample({10, 1, 7, 7}, "cpu-clock", 250'000,
                   {PERF_CONTEXT_KERNEL, 0xffffffff81000110, PERF_CONTEXT_USER, 0x1234});
  const std::string text = script(file.bytes(), {"--kallsyms", kallsyms});
  CHECK(text ==
        "app     7 [001]     0.000010:     250000 cpu-clock: \n"
        "\tffffffff81000110 schedule+0x10 ([kernel.kallsyms])\n"
        "\t             234 [unknown] (/nowhere/app)\n"
        "\t               0 [truncated] ([unknown])\n\n");
  CHECK(script(text) == text);
  CHECK(script(text, {"-G"}) ==
        "             app     7 [001]     0.000010:     250000 cpu-clock:  ffffffff81000110 schedule+0x10 "
        "([kernel.kallsyms])\n");
}

TEST_CASE("script's text holds no control code, and reads back as itself", "[formats]") {
  PerfWriter file;
  file.add(varied_trace({7, "\x1b[2J\n"}, {8, "a 12 [003]"}))
      .lost({3'000'010, 0}, 5)
      .sample(woke(3'000'010, 0, idle, a));
  const std::string text = script(file.bytes(), {"--header"});
  CHECK(text.find('\x1b') == std::string::npos);
  CHECK(contains(text, "PERF_RECORD_LOST lost 5\n"));
  CHECK(std::count(text.begin(), text.end(), '\n') == 6 + 18);
  CHECK(script(text, {"--header"}) == text);
}

TEST_CASE("a recording and its text give the same report", "[formats]") {
  const auto report = [](std::string_view file) {
    return run_tsuite({"sched", "latency", "-i", "-", "--format", "csv"}, file).out;
  };
  const Trace trace = varied_trace();
  const std::string expected = report(TraceDatWriter().add(trace).bytes());
  CHECK(contains(expected, "writer"));
  CHECK(report(text_of(trace)) == expected);
  CHECK(report(zstd_compressed(text_of(trace, layout::perf))) == expected);
  const std::string perf_data = PerfWriter().add(trace).bytes();
  CHECK(report(script(perf_data, {"--show-pid"})) == report(perf_data));
}

}  // namespace
}  // namespace tsuite::test
