// What only perf.data and trace.dat have.
#include <fmt/core.h>
#include <linux/perf_event.h>

#include <set>

#include "common/base/hash_map.hpp"
#include "common/base/limits.hpp"
#include "common/base/merge_heap.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/traces/perf_writer.hpp"
#include "tests/support/traces/trace_dat_writer.hpp"
#include "tests/unit/formats/reading.hpp"

namespace tsuite::test {
namespace {

const Task idle;
const Task a{7, "a"};
const Task b{8, "b"};
constexpr std::string_view kallsyms =
    "ffffffff81000000 T perf_trace_sched_switch\nffffffff81000100 T schedule\nffffffff81000200 T pipe_read\n"
    "ffffffff81000300 T _etext\n";

std::string wakeups(std::initializer_list<std::pair<int, int>> times_and_cpus) {
  std::string lines;
  for (const auto& [us, cpu] : times_and_cpus)
    lines += fmt::format("{0} cpu{1} 7 wakes 8 'b' for cpu{1}\n", us, cpu);
  return lines;
}

TEST_CASE("the end of a round is no barrier", "[formats]") {
  PerfWriter file;
  file.add({woke(10, 0, a, b), woke(40, 1, a, b)})
      .add({woke(20, 0, a, b), woke(50, 1, a, b)})
      .add({woke(45, 0, a, b)});
  const Reading reading = read_trace(file.bytes());
  CHECK(reading.events == wakeups({{10, 0}, {20, 0}, {40, 1}, {45, 0}, {50, 1}}));
  CHECK(reading.doubts.empty());
}

TEST_CASE("many CPUs without rounds are merged, though they do not fit in memory", "[formats]") {
  constexpr int cpus = 256;
  constexpr int each = 1000;
  PerfWriter::Options options{.cpus = cpus};
  SECTION("from a file") {}
  SECTION("from compressed records") { options.compression = 83; }
  PerfWriter file(options);
  Traced event = woke(0, 0, a, b);
  for (int cpu = 0; cpu < cpus; ++cpu) {
    for (int i = 0; i < each; ++i) file.sample(event, PerfWriter::Stamp{1 + i * cpus + cpu, cpu, 7, 7});
  }
  std::string expected;
  for (int i = 0; i < cpus * each; ++i)
    expected += fmt::format("{} cpu{} 7 wakes 8 'b' for cpu0\n", i + 1, i % cpus);
  const TempDir folder;
  const bool same = read_trace_file(folder.write("perf.data", file.bytes())).events == expected;
  CHECK(same);
}

/// Long runs of samples, with a few other records and damaged ones among them.
std::string long_file(int seed, bool big_endian) {
  PerfWriter file({.recorder = {.big_endian = big_endian}, .cpus = 3});
  const Traced event = woke(0, 0, a, b);
  for (int round = 0; round < 30; ++round) {
    for (int cpu = 0; cpu < 3; ++cpu) {
      const auto count = static_cast<int>(hash_of(seed, round, cpu) % (cpu == 0 ? 50 : 3000));
      for (int i = 0; i < count; ++i) {
        const PerfWriter::Stamp stamp{1 + round * 5000 + i * 2, cpu, 7, 7};
        const std::size_t odd = hash_of(seed, stamp.us, cpu) % 4000;
        if (odd == 0) file.lost(stamp, 5);
        if (odd == 1) file.comm(stamp, std::to_string(i));
        if (odd == 2) file.record(9, 0, "12345678");
        file.sample(event, stamp);
      }
    }
    file.end_round();
    if (seed == 2 && round == 27)
      file.record(71, 0, Packer{big_endian}.u64(24).bytes);  // with data outside its size
  }
  std::string bytes = file.bytes();
  REQUIRE(bytes.size() > 7 * limits::mib);
  if (seed == 3) bytes.replace(6 * limits::mib, 200, 200, '\0');
  return bytes;
}

// The other byte order is read one record at a time, and a pipe has no runs found ahead.
TEST_CASE("a long file reads as it does from a pipe, and in the other byte order", "[formats]") {
  const auto [seed, big_endian] =
      GENERATE(table<int, bool>({{1, false}, {2, false}, {3, false}, {1, true}, {2, true}}));
  const TempDir folder;
  const Reading scouted = read_trace_file(folder.write("perf.data", long_file(seed, false)));
  const Reading plain = read_trace(long_file(seed, big_endian));
  CHECK(std::ranges::count(scouted.events, '\n') > 40'000);
  CHECK((scouted.events == plain.events && scouted.facts == plain.facts));
  CHECK(scouted.doubts == plain.doubts);
}

TEST_CASE("the merge heap gives the earliest item, and of equals the first", "[formats]") {
  MergeHeap<std::uint64_t> heap;
  std::set<std::pair<std::uint64_t, std::uint64_t>> model;
  for (std::uint64_t step = 0; step < 3000; ++step) {
    const std::uint64_t time = mix(step) % 50;
    if (model.empty() || (step < 1500 && mix(step + 7777) % 3 != 0)) {
      heap.push({time, step, step});
      model.emplace(time, step);
      continue;
    }
    const auto [earliest, order] = *model.begin();
    REQUIRE(std::pair(heap.top().time, heap.top().value) == std::pair(earliest, order));
    model.erase(model.begin());
    REQUIRE(heap.next_time() == (model.empty() ? 1ULL << 63U : model.begin()->first));
    if (step % 4 == 0) {
      heap.retime_top(time);
      model.emplace(time, order);
    } else {
      heap.pop();
    }
    REQUIRE(heap.empty() == model.empty());
  }
}

TEST_CASE("perf's loss is placed at its CPU's last event before it", "[formats]") {
  PerfWriter file;
  file.sample(woke(10, 0, a, b)).lost({50, 0}, 12).sample(woke(50, 0, a, b)).sample(woke(30, 1, a, b));
  CHECK(read_trace(file.bytes()).events ==
        wakeups({{10, 0}}) + "10 cpu0 -1 lost 12 from 10 to 50\n" + wakeups({{30, 1}, {50, 0}}));
}

TEST_CASE("records tell each thread's process, name and parent once", "[formats]") {
  PerfWriter file;
  file.comm({0, 0, 5, 7}, "a").sample(woke(10, 0, a, b), PerfWriter::Stamp{10, 0, 5, 7});
  file.fork({19, 0, 5, 7}, 9, 9).sample(forked(20, 0, a, {9, "a"}), PerfWriter::Stamp{20, 0, 5, 7});
  file.comm({30, 0, 9, 9}, "true")
      .sample(woke(40, 0, {9, "true"}, b))
      .sample(woke(50, 0, b, a), PerfWriter::Stamp{50, 0, 5, 8});
  CHECK(read_trace(file.bytes()).facts ==
        "0 7 pid 5 parent -1 'a'\n"
        "20 9 pid 9 parent 5 ?\n"
        "30 9 pid 9 parent 5 'true'\n"
        "50 8 pid 5 parent -1 ?\n");
}

TEST_CASE("in a PID namespace, local ids are bound to the host's and never taken for them", "[formats]") {
  const Task inside{5007, "inside"};
  const Task outside{2, "kthreadd"};
  PerfWriter file;
  file.comm({0, 0, 2, 2}, "inside").comm({0, 0, 3, 3}, "never runs");
  file.sample(switched(10, 0, outside, 1, inside), PerfWriter::Stamp{10, 0, 0, 0});
  file.fork({19, 0, 2, 2}, 2, 4)
      .sample(forked(20, 0, inside, {5010, "inside"}), PerfWriter::Stamp{20, 0, 2, 2});
  const Reading reading = read_trace(file.bytes());
  CHECK(reading.info.pid_namespace);
  CHECK(reading.events ==
        "10 cpu0 2 'kthreadd' leaves S for 5007 'inside'\n20 cpu0 5007 forks 5010 'inside'\n");
  CHECK(reading.facts ==
        "20 5007 pid 5007 parent -1 'inside' local 2/2\n20 5010 pid 5007 parent -1 ? local 2/4\n");
}

TEST_CASE("switch records give switches where no payload does", "[formats]") {
  PerfWriter file;
  file.comm({0, 0, 7, 7}, "a");
  SECTION("of one task, with the stack of the sample before") {
    file.mapping({0, 0, 7, 7}, 0x1000, 0x1000, "/nowhere/app");
    file.bare_sample({9, 0, 7, 7}, "sched_switch", 1, {PERF_CONTEXT_USER, 0x1234});
    file.switch_record({10, 0, 7, 7}, PerfWriter::out).switch_record({20, 1, 7, 7}, PerfWriter::in);
    file.switch_record({30, 1, 7, 7}, PerfWriter::preempted)
        .switch_record({40, 1, 7, 7}, PerfWriter::in)
        .exit({50, 1, 7, 7});
    CHECK(read_trace(file.bytes()).events ==
          "10 cpu0 7 leaves ? in [truncated];app+0x234\n20 cpu1 7 arrives\n30 cpu1 7 leaves R\n40 cpu1 7 "
          "arrives\n50 cpu1 7 leaves X\n");
  }
  SECTION("of one task, with the state of the payload before") {
    file.sample(switched(9, 0, a, 2, b))
        .switch_record({10, 0, 7, 7}, PerfWriter::out)
        .switch_record({20, 0, 7, 7}, PerfWriter::in);
    CHECK(read_trace(file.bytes()).events == "10 cpu0 7 leaves D\n20 cpu0 7 arrives\n");
  }
  SECTION("of a CPU, where each switch has two records") {
    file.switch_record({10, 0, 0, 0}, PerfWriter::preempted, 7)
        .switch_record({11, 0, 7, 7}, PerfWriter::in, 0);
    file.switch_record({20, 0, -1, -1}, PerfWriter::out, 0).switch_record({21, 0, 0, 0}, PerfWriter::in, -1);
    CHECK(read_trace(file.bytes()).events ==
          "10 cpu0 0 ? leaves R for 7 'a'\n20 cpu0 7 ? leaves X for 0 ?\n");
  }
  SECTION("but not beside payloads") {
    file.sample(switched(9, 0, a, 2, b)).switch_record({10, 0, 7, 7}, PerfWriter::out, 8);
    CHECK(read_trace(file.bytes()).events == "9 cpu0 7 'a' leaves D for 8 'b'\n");
  }
}

TEST_CASE("a sample weighs its period on a clock, and else the time between samples", "[formats]") {
  PerfWriter file;
  file.bare_sample({10, 0, 7, 7}, "cpu-clock", 1'000'000, {}).bare_sample({20, 0, 7, 7}, "cycles", 555, {});
  CHECK(read_trace(file.bytes(), {.stacks = false}).events ==
        "10 cpu0 7 1000000 'cpu-clock' worth 1000000 ns\n20 cpu0 7 555 'cycles' worth 250000 ns\n");
}

TEST_CASE("kernel stacks are named, without the tracer's frames", "[formats]") {
  Traced event = switched(10, 0, a, 1, idle);
  event.kernel_stack = {0xffffffff81000010, 0xffffffff81000110, 0xffffffff81000210};
  const std::string expected = "10 cpu0 7 'a' leaves S for 0 'swapper' in pipe_read;schedule\n";
  const TempDir folder;
  CHECK(read_trace(PerfWriter().add({event}).bytes(), {.kallsyms = folder.write("kallsyms", kallsyms)})
            .events == expected);
  const Reading reading =
      read_trace(TraceDatWriter({.kallsyms = std::string(kallsyms)}).add({event}).bytes());
  CHECK(reading.events == expected);
  CHECK(reading.info.features.has(Feature::switch_stacks));
}

TEST_CASE("other tracepoints are described by their own formats", "[formats]") {
  const Trace trace = {{10, 0, a, "sched_stat_runtime", {"a", -7, 5'000'000'000}}};
  const std::string expected = "10 cpu0 7 'sched:sched_stat_runtime' 'comm=a pid=-7 runtime=5000000000'\n";
  CHECK(read_trace(PerfWriter().add(trace).bytes(), {.describe_other = true}).events == expected);
  CHECK(read_trace(TraceDatWriter().add(trace).bytes(), {.describe_other = true}).events == expected);
}

TEST_CASE("what a newer recorder adds is skipped and counted", "[formats]") {
  PerfWriter perf;
  perf.sample(woke(10, 0, a, b)).record(40, 0, "12345678").record(99, 0, "").sample(woke(20, 0, a, b));
  const Reading from_perf = read_trace(perf.bytes());
  CHECK(from_perf.events == wakeups({{10, 0}, {20, 0}}));
  CHECK(from_perf.doubts == "unknown_records 2\n");
  for (const int version : {6, 7}) {
    const Reading reading =
        read_trace(TraceDatWriter({.version = version}).option(77, "new").add({woke(10, 0, a, b)}).bytes());
    CHECK(reading.events == wakeups({{10, 0}}));
    CHECK(reading.doubts == "unknown_options 1\n");
  }
}

TEST_CASE("a cut perf.data gives what can be decoded", "[formats]") {
  const Trace trace = {woke(10, 0, a, b), woke(20, 0, a, b)};
  SECTION("in pipe mode the formats come first") {
    const std::string bytes = PerfWriter({.pipe_mode = true}).add(trace).bytes();
    const Reading reading = read_trace(bytes.substr(0, bytes.size() - 20));
    CHECK(reading.events == wakeups({{10, 0}}));
    CHECK(reading.messages == fmt::format("the file ends inside a record at byte {}; the report covers what "
                                          "could be read; copy it again, or record again\n",
                                          bytes.size() - 8 - 104));
  }
  SECTION("in file mode they come last, and the host's are no substitute") {
    CHECK(
        refusal(PerfWriter().add(trace).bytes().substr(0, 500)) ==
        "cannot read the file: the file is cut short at byte 500, and the formats of its events are missing");
  }
  SECTION("a profile needs none") {
    PerfWriter file;
    file.bare_sample({10, 0, 7, 7}, "cpu-clock", 5, {}).bare_sample({20, 0, 7, 7}, "cpu-clock", 5, {});
    const Reading reading = read_trace(file.bytes().substr(0, 500), {.stacks = false});
    CHECK(reading.events == "10 cpu0 7 5 'cpu-clock' worth 5 ns\n");
    CHECK(reading.doubts == "damaged_file 0\n");
  }
}

TEST_CASE("rings that wrapped or overflowed make holes", "[formats]") {
  for (const auto& options :
       {TraceDatWriter::Options{}, {.recorder = {.big_endian = true, .long_size = 4}, .version = 7}}) {
    TraceDatWriter file(options);
    file.lose(1, 0).add({woke(10, 0, a, b), woke(30, 1, a, b)}).lose(0, 12).add({woke(50, 0, a, b)});
    file.option(2, "CPU: 0\nentries: 0\noverrun: 12\ncommit overrun: 0\ndropped events: 3\n");
    CHECK(read_trace(file.bytes()).events ==
          "10 cpu1 -1 lost 0 from 10 to 30\n" + wakeups({{10, 0}}) + "10 cpu0 -1 lost 12 from 10 to 50\n" +
              wakeups({{30, 1}, {50, 0}}) + "50 cpu0 -1 lost 3 from 50 to 50\n");
  }
}

TEST_CASE("a cut trace.dat leaves its last CPU unknown", "[formats]") {
  const std::string bytes = TraceDatWriter().add({woke(10, 0, a, b), woke(30, 1, a, b)}).bytes();
  const Reading reading = read_trace(bytes.substr(0, bytes.size() - 4096));
  CHECK(reading.events == "10 cpu1 -1 lost 0 from 10 to the end\n" + wakeups({{10, 0}}));
  CHECK(reading.doubts == "damaged_pages 1\n");
  CHECK(refusal(bytes.substr(0, 200)) == "the file is damaged at byte 200: it ends inside its header");
}

TEST_CASE("two instances do not tell the same event twice", "[formats]") {
  const Reading reading =
      read_trace(TraceDatWriter({.second_instance = true}).add({woke(10, 0, a, b)}).bytes());
  CHECK(reading.events == wakeups({{10, 0}}));
  CHECK(reading.doubts == "repeated_events 1\n");
}

TEST_CASE("a trace.dat's clock must come to nanoseconds", "[formats]") {
  TraceDatWriter file({.clock = "x86-tsc"});
  file.add({woke(40, 0, a, b)});
  CHECK(refusal(file.bytes()) ==
        "the file was recorded with the clock \"x86-tsc\", which does not count nanoseconds");
  file.option(14, Packer().u32(1).u32(2).u64(0).bytes).option(7, "5000");
  CHECK(read_trace(file.bytes()).events == wakeups({{15, 0}}));
}

TEST_CASE("past a limit, a file is refused or a stack is cut", "[formats]") {
  CHECK(refusal(PerfWriter({.cpus = 100'000}).add({woke(10, 0, a, b)}).bytes()) ==
        "the file claims 100000 CPUs, and the limit is 8192");
  const std::string huge =
      tracing_parts({}, "6").preamble + Packer().string("header_page").u64(1ULL << 40U).bytes;
  CHECK(refusal(huge) ==
        "the file is damaged at byte 38: a part of its header has 1099511627776 bytes, and the limit is 256 "
        "MiB");
  Traced deep = woke(10, 0, a, b);
  deep.kernel_stack.assign(5000, 0xffffffff81000110);
  CHECK(read_trace(PerfWriter().add({deep}).bytes()).doubts.starts_with("deep_stacks 1\n"));
}

TEST_CASE("a damaged format costs only its own events", "[formats]") {
  std::string bytes = PerfWriter().add({woke(10, 0, a, b), switched(20, 0, a, 1, b)}).bytes();
  bytes.replace(bytes.find("prev_pid"), 8, "prev_xyz");
  const Reading reading = read_trace(bytes);
  CHECK(reading.events == wakeups({{10, 0}}));
  CHECK(reading.doubts == "damaged_records 1\ndamaged_formats 1\n");
}

}  // namespace
}  // namespace tsuite::test
