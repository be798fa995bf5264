#include <fmt/core.h>

#include "common/base/error.hpp"
#include "common/render/terminal/list_lines.hpp"
#include "oncpu/profile/profile_report.hpp"
#include "oncpu/profile/program_text.hpp"
#include "oncpu/profile/stack_profile.hpp"
#include "oncpu/top/screen.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/story.hpp"

namespace tsuite::oncpu {
namespace {

/// A story of samples, each of a millisecond, one after another.
struct Profiled : test::Story {
  Profiled() { thread(7, "app").thread(8, "helper").begin(0); }

  Profiled& sample(int count, std::string_view folded, int tid = 7, Cpu cpu = 0) {
    for (int i = 0; i < count; ++i, clock += 1000) {
      place(cpu, tid).add(clock, cpu, CpuSample{period, weight, catalog.intern(counter)}).with_stack(folded);
    }
    return *this;
  }

  Samples samples(const SampleFilter& filter = {}) {
    end(clock);
    SampleCollector collector(timeline(), filter);
    play({&collector});
    return collector.take();
  }

  HeatMap heat_map(std::size_t rows, Samples& all) {
    HeatCollector heat(timeline(), Side::both);
    timeline().add(heat);
    all = samples();
    return heat.result(all, rows);
  }

  std::int64_t clock = 0;
  std::uint64_t period = 1'000'000;
  Nanos weight = 1_ms;
  std::string counter = "cpu-clock";
};

/// It begins with a newline, as the raw strings below do.
std::string text_of(const Report& report) {
  std::string text;
  for (const Table& table : report.tables) text += "\n" + render_table(table, {});
  for (const std::string& note : report.notes) text += note + "\n";
  return text;
}

TEST_CASE("a recursive function counts once in its own Children", "[oncpu]") {
  Profiled story;
  story.sample(6, "main;walk;walk;walk").sample(3, "main;walk;visit;walk;read_[k]").sample(1, "main");
  CHECK(text_of(flat_report(story.samples(), {})) == R"(
10 samples of cpu-clock, 10.0 ms on the CPU
 SELF  CHILDREN  SELF TIME  SAMPLES  MODULE    FUNCTION
60.0%     90.0%    6.00 ms        6  app       [.] walk
30.0%     30.0%    3.00 ms        3  [kernel]  [k] read
10.0%    100.0%    1.00 ms        1  app       [.] main
 0.0%     30.0%          0        0  app       [.] visit
)");
}

TEST_CASE("the sort keys say what a row is", "[oncpu]") {
  Profiled story;
  story.sample(5, "main;work").sample(3, "main;work;read_[k]").sample(2, "main;work", 8);
  const Samples samples = story.samples();
  const Grouping grouping = parse_grouping({"comm", "dso"});
  CHECK(text_of(flat_report(samples, {.grouping = grouping})) == R"(
10 samples of cpu-clock, 10.0 ms on the CPU
 SELF  CHILDREN  SELF TIME  SAMPLES  COMMAND  MODULE
50.0%     80.0%    5.00 ms        5  app      app
30.0%     30.0%    3.00 ms        3  app      [kernel]
20.0%     20.0%    2.00 ms        2  helper   app
)");
  const Json json = flat_report(samples, {.style = {Format::json, 1}, .grouping = grouping}).json;
  CHECK(json["groups"].items().at(0)["comm"].text() == "app");
  CHECK(
      json["functions"].dump() ==
      R"([{"name":"work","module":"app","path":"/usr/bin/app","space":"user","self_ns":7000000,)"
      R"("self_share":0.7,"self_samples":7,"children_ns":10000000,"children_share":1.0,"children_samples":10}])");
  CHECK(hot_spots(samples, {}, Ranking::children).at(1).function.name == "main");
  CHECK_THROWS_AS(parse_grouping({"colour"}), UsageError);
}

TEST_CASE("ids from outside the PID namespace are marked wherever they show", "[oncpu]") {
  Profiled story;
  story.info.pid_namespace = true;
  const Samples samples = story.sample(1, "main").samples();
  const auto report = [&](Format format) {
    return flat_report(samples, {{format}, parse_grouping({"pid", "tid"})});
  };
  CHECK(text_of(report(Format::table)).ends_with(" 7*   7*\n"));
  CHECK(render_csv(report(Format::csv).tables.at(0), {}, {.host_ids = true}).ends_with(",pid tid\n"));
  CHECK(report(Format::json).json["groups"].items().at(0)["host_ids"].boolean());
}

TEST_CASE("samples outside the target, the CPUs, the window or the side do not count", "[oncpu]") {
  Profiled story;
  story.sample(1, "early").sample(2, "main;read_[k]").sample(4, "main").sample(8, "main", 8);
  story.sample(16, "main", 7, 1).sample(32, "idle_[k]", 0);
  SECTION("the idle task is not a thread") {
    const Samples samples = story.samples();
    CHECK(samples.total.samples == 31);
    CHECK(samples.idle_samples == 32);
  }
  SECTION("target") {
    story.scope.target.comms = {"help*"};
    CHECK(story.samples().time == 8_ms);
  }
  SECTION("CPU") {
    story.scope.cpus = {1};
    CHECK(story.samples().time == 16_ms);
  }
  SECTION("window") {
    story.scope.time = {1_ms, 7_ms};
    CHECK(story.samples().time == 6_ms);
  }
  SECTION("kernel") { CHECK(story.samples({.side = Side::kernel}).time == 2_ms); }
  SECTION("user") { CHECK(story.samples({.side = Side::user}).time == 29_ms); }
}

TEST_CASE("a sample goes under the name of its time, and a thread's own row under its last", "[oncpu]") {
  Profiled story;
  story.sample(2, "launch").thread(7, "a;b\x1b[2J");
  story.sample(1, "main");
  const auto folded = [&] { return stack_profile(story.samples(), {Format::folded}).render({}); };
  SECTION("stacks") { CHECK(folded() == "a:b [2J;main 1000\napp;launch 2000\n"); }
  SECTION("the old name as the target") {
    story.scope.target.comms = {"app"};
    CHECK(folded() == "app;launch 2000\n");
  }
  SECTION("the new name as the target") {
    story.scope.target.comms = {"a;*"};
    CHECK(folded() == "a:b [2J;main 1000\n");
  }
  SECTION("the thread as the target") {
    story.scope.target = {.tids = {LocalTid{7}}, .comms = {"a;*"}};
    CHECK(story.samples().total.samples == 3);
  }
  SECTION("the thread's row") {
    CHECK(text_of(flat_report(story.samples(), {.grouping = parse_grouping({"tid", "comm"})})) == R"(
3 samples of cpu-clock, 3.00 ms on the CPU
  SELF  SELF TIME  SAMPLES  TID  COMMAND
100.0%    3.00 ms        3    7  a;b\x1b[2J
)");
  }
}

TEST_CASE("what an idle CPU does for interrupts is work", "[oncpu]") {
  const auto [stack, is_work] = GENERATE(table<std::string, bool>({
      {"do_idle_[k];default_idle_[k];asm_common_interrupt_[k];e1000_intr_[k]", true},
      {"do_idle_[k];irq_exit_[k];__do_softirq_[k];tcp_v4_rcv_[k]", true},
      {"cpu_idle_[k];ret_from_intr_[k];do_IRQ_[k];note_it_[k]", true},
      {"do_idle_[k];el1h_64_irq_[k];gic_handle_irq_[k]", true},
      {"do_idle_[k];flush_smp_call_function_queue_[k];sched_ttwu_pending_[k]", true},
      {"tcp_v4_rcv_[k]", true},
      {"do_idle_[k];default_idle_[k];pv_native_safe_halt_[k]", false},
      {"do_idle_[k];cpuidle_enter_[k];ktime_get_[k]", false},
      {"do_idle_[k];schedule_idle_[k];pick_next_task_[k]", false},
      {"intel_idle_[k]", false},
      {"native_safe_halt_[k]", false},
      {"mwait_idle_with_hints.constprop.0_[k]", false},
  }));
  CAPTURE(stack);
  Profiled story;
  story.sample(3, stack, 0, 1).sample(1, "main");
  SECTION("in a profile of the machine") {
    Samples samples;
    const HeatMap map = story.heat_map(5, samples);
    CHECK(samples.time == (is_work ? 4_ms : 1_ms));
    CHECK(samples.idle_samples == (is_work ? 0 : 3));
    CHECK(map.rows.size() == (is_work ? 2 : 1));
    CHECK(hot_spots(samples, parse_grouping({"comm"})).at(0).origin.thread.comm ==
          (is_work ? "swapper" : "app"));
  }
  SECTION("but not in that of a thread") {
    story.scope.target.comms = {"app"};
    CHECK(story.samples().time == 1_ms);
  }
  SECTION("a tracepoint counts wherever it fires") {
    story.counter = "irq:softirq_entry";
    CHECK(story.sample(2, stack, 0, 1).samples({.counter = "softirq_entry"}).total.samples == 2);
  }
}

TEST_CASE("samples that come faster than their frequency are given only the time that passed", "[oncpu]") {
  Profiled story;
  story.counter = "cycles";
  story.period = 10;
  for (int i = 0; i < 50; ++i) story.sample(1, "start").clock -= 990;
  story.clock = 1'000'000;
  // An interval for the first, and 10 us for each of the rest.
  CHECK(story.samples().time == 1490_us);
}

TEST_CASE("samples that are early and late in turn lose no time", "[oncpu]") {
  Profiled story;
  story.counter = "cycles";
  story.period = 3'000'000;
  for (int i = 0; i < 100; ++i) story.sample(1, "work").clock += i % 2 == 0 ? 300 : -300;
  CHECK(story.samples().time == 100_ms);
}

TEST_CASE("no thread is given more time than the window holds", "[oncpu]") {
  Profiled story;
  story.counter = "cycles";
  for (int i = 0; i < 100; ++i) {
    story.period = 4'000'000;
    story.sample(1, "fast_core").clock -= 1000;
    story.period = 1'000'000;
    story.sample(1, "slow_core", 8, 1);
  }
  const Samples samples = story.samples();
  const HotSpot hottest = hot_spots(samples, parse_grouping({"tid"})).at(0);
  CHECK(hottest.self.share == Approx(0.8));
  CHECK(hottest.self.time == 100_ms);
  CHECK(sample_warnings(samples).at(0).name == "capped_cpu_time");
}

TEST_CASE("periods that cannot be added up are refused", "[oncpu]") {
  Profiled story;
  story.period = 1ULL << 62U;
  CHECK_THROWS_AS(story.sample(2, "main").samples(), Error);
}

TEST_CASE("samples are weighted by their periods", "[oncpu]") {
  Profiled story;
  story.counter = "cycles";
  story.period = 100;  // as in the first samples, while the kernel finds the period for a frequency
  story.sample(3, "start");
  story.period = 2700;
  story.sample(1, "work");
  const std::vector<HotSpot> rows = hot_spots(story.samples());
  CHECK(rows.at(0).function.name == "work");
  CHECK(rows.at(0).self.share == Approx(0.9));
  CHECK(rows.at(0).self.time == 3600_us);
  CHECK_FALSE(rows.at(0).children);
}

TEST_CASE("counters are never mixed, and one that is not time gives no times", "[oncpu]") {
  Profiled story;
  story.sample(2, "main;work");
  story.counter = "page-faults:u";
  story.period = 10;
  story.weight = 0_ns;
  story.sample(5, "main;touch");
  SECTION("the one that stands for time is the default") {
    const Samples samples = story.samples();
    CHECK(samples.total.samples == 2);
    CHECK(sample_warnings(samples).at(0).text() ==
          "the trace also has samples of page-faults:u: choose with -e");
  }
  SECTION("another is chosen by any of its names") {
    const Samples samples = story.samples({.counter = "faults"});
    const Json touch = flat_report(samples, {.style = {Format::json}}).json["functions"].items().at(0);
    CHECK(touch["self_ns"].is_null());
    CHECK(touch["children_ns"].is_null());
    CHECK(touch["self_samples"].integer() == 5);
    CHECK(stack_profile(samples, {Format::folded}).render({}) == "app;main;touch 50\n");
  }
  SECTION("a missing one is an error") { CHECK_THROWS_AS(story.samples({.counter = "cycles"}), Error); }
}

TEST_CASE("a profile keeps all of 20,000 distinct stacks", "[oncpu]") {
  Profiled story;
  for (int i = 0; i < 20'000; ++i) story.sample(1, fmt::format("main;f{}", i));
  const std::vector<HotSpot> rows = hot_spots(story.samples());
  CHECK(rows.size() == 20'001);
  CHECK(rows.back().children->time == 20_s);
}

TEST_CASE("the call tree indents where it forks, and drops small branches", "[oncpu]") {
  Profiled story;
  story.sample(50, "start;main;parse;copy")
      .sample(20, "start;main;parse;read_[k]")
      .sample(19, "start;main;print;copy");
  story.sample(1, "start;main;rare").sample(10, "loop", 8);
  const Samples samples = story.samples();
  const auto drawn = [&](Direction direction) {
    return text_of(tree_report(samples, call_tree(samples, direction, 0.02), direction, {}));
  };
  CHECK(drawn(Direction::callees) == R"(
100 samples of cpu-clock, 100 ms on the CPU
CHILDREN   SELF     TIME  CALLS
   90.0%         90.0 ms  app
   90.0%         90.0 ms  └─ start
   90.0%         90.0 ms     main
   70.0%         70.0 ms     ├─ parse
   50.0%  50.0%  50.0 ms     │  ├─ copy
   20.0%  20.0%  20.0 ms     │  └─ read [k]
   19.0%         19.0 ms     └─ print
   19.0%  19.0%  19.0 ms        copy
   10.0%         10.0 ms  helper
   10.0%  10.0%  10.0 ms  └─ loop
)");
  CHECK(drawn(Direction::callers) == R"(
100 samples of cpu-clock, 100 ms on the CPU
 SELF     TIME  FUNCTION AND ITS CALLERS
69.0%  69.0 ms  copy
50.0%  50.0 ms  ├─ parse
50.0%  50.0 ms  │  main
50.0%  50.0 ms  │  start
19.0%  19.0 ms  └─ print
19.0%  19.0 ms     main
19.0%  19.0 ms     start
20.0%  20.0 ms  read [k]
20.0%  20.0 ms  └─ parse
20.0%  20.0 ms     main
20.0%  20.0 ms     start
10.0%  10.0 ms  loop
)");
}

TEST_CASE("a comparison leads with the largest change in time", "[oncpu]") {
  Profiled before;
  before.sample(60, "main;sort").sample(30, "main;print").sample(10, "main;gone");
  Profiled after;
  after.sample(15, "main;sort").sample(30, "main;print").sample(5, "main;fresh");
  CHECK(text_of(comparison_report(before.samples(), after.samples(), {})) == R"(
Self, before and after
BEFORE  AFTER  POINTS  TIME AFTER    CHANGE  MODULE  FUNCTION
 60.0%  30.0%   -30.0     15.0 ms  -45.0 ms  app     [.] sort
 10.0%   0.0%   -10.0           0  -10.0 ms  app     [.] gone
  0.0%  10.0%   +10.0     5.00 ms  +5.00 ms  app     [.] fresh
 30.0%  60.0%   +30.0     30.0 ms         0  app     [.] print
Before: 100 samples of cpu-clock, 100 ms on the CPU
After:  50 samples of cpu-clock, 50.0 ms on the CPU
)");
}

TEST_CASE("a function is matched across a renamed program", "[oncpu]") {
  Profiled before;
  before.sample(1, "sort");
  const FrameId frame = before.catalog.intern(
      Frame{.function = before.catalog.intern("sort"), .module = before.catalog.intern("/tmp/app.old")});
  before.last().stack = before.catalog.intern(Stack{{&frame, 1}});
  Profiled after;
  const std::vector<Change> changes = compare(before.samples(), after.sample(3, "sort").samples(), {});
  REQUIRE(changes.size() == 1);
  CHECK(changes[0].time() == 2_ms);
}

TEST_CASE("a burst stands out of the heat map, with the window that selects it", "[oncpu]") {
  Profiled story;
  story.sample(2000, "serve").sample(300, "collect").sample(3700, "serve");
  Samples samples;
  const HeatMap map = story.heat_map(1, samples);
  CHECK(text_of(heat_map_report(samples, map, {})) == R"(
6000 samples of cpu-clock, 6.00 s on the CPU
 SELF  FUNCTION     |0   |0.5 |1   |1.5 |2   |2.5 |3   |3.5 |4   |4.5 |5   |5.5
95.0%  [.] serve    ████████████████████···█████████████████████████████████████
 5.0%  [.] collect  ····················███·····································

Bursts
LENGTH  SAMPLES  SELECT IT WITH  FUNCTION
300 ms      300    --time 2,2.3  [.] collect
A step is 100 ms. · is no sample, and ░▒▓█ are up to 1, 2, 3 and 4 quarters of 100 ms.
)");
}

TEST_CASE("the heat map holds every sample, however long the trace", "[oncpu]") {
  const std::int64_t pause = GENERATE(0, 777, 123'456, 98'765'432);
  Profiled story;
  for (int i = 0; i < 200; ++i) story.sample(1, "steady").clock += pause;
  Samples samples;
  const HeatMap map = story.heat_map(5, samples);
  CHECK(map.columns >= 24);
  CHECK(map.columns <= 60);
  CHECK_FALSE(map.rows.at(0).burst);
  std::vector<std::uint64_t> expected(map.columns);
  for (std::int64_t i = 0; i < 200; ++i)
    ++expected.at(static_cast<std::size_t>(i * (1000 + pause) * 1000 / map.step.count()));
  std::vector<std::uint64_t> found;
  for (const Amount& cell : map.rows.at(0).cells) found.push_back(cell.samples);
  CHECK(found == expected);
}

TEST_CASE("without its binary, a function is annotated by offset", "[oncpu]") {
  Profiled story;
  story.sample(1, "ns::Parser::scan(char const*)").sample(2, "rescan").sample(3, "apply(ns::scan)");
  const Samples samples = story.samples();
  SourceLines sources(story.catalog, "");
  for (const char* name : {"scan", "Parser::scan", "ns::Parser::scan(char const*)", "*Parser*"}) {
    const std::vector<Annotation> found = annotate(samples, name, sources);
    REQUIRE(found.size() == 1);
    CHECK(found[0].self.samples == 1);
    CHECK(found[0].lines.empty());
    CHECK(found[0].instructions.at(0).self.share == 1);
    CHECK(found[0].obstacles.size() == 1);
  }
  CHECK_THROWS_AS(annotate(samples, "Parser", sources), Error);
}

TEST_CASE("the CSV of annotations keeps its columns when only some functions have lines", "[oncpu]") {
  const AnnotatedInstruction sampled{.offset = 4, .text = "ret", .self = {.samples = 1, .share = 1}};
  const std::vector<Annotation> annotations = {{.function = {"a"}, .lines = {{}}, .instructions = {sampled}},
                                               {.function = {"b"}, .instructions = {sampled}}};
  Profiled story;
  const Report report = annotation_report(story.samples(), annotations, {.style = {Format::csv}});
  CHECK(render_csv(report.tables.at(0), {}) ==
        "file,line,offset,instruction,self_ns,self_share,self_samples,name,module,path,space\n"
        ",,0x4,ret,,1.000000,1,a,,,user\n"
        ",,0x4,ret,,1.000000,1,b,,,user\n");
}

TEST_CASE("objdump's listing is read, with short branch targets", "[oncpu]") {
  const std::string listing =
      "\na.out:     file format elf64-x86-64\n\nDisassembly of section .text:\n\n0000000000001130 <f(int)>:\n"
      "    1130:\tcall   1030 <puts@plt>\n    1135:\tb.ne\t1131 <f(int)+0x1>\n    1137:\tret\n    "
      "1140:\tnop\n";
  CHECK(parse_disassembly(listing, 0x1130, 0x1140) ==
        std::vector<Instruction>{{0x1130, "call   <puts@plt>"}, {0x1135, "b.ne +0x1"}, {0x1137, "ret"}});
}

TEST_CASE("top's screen shows callers, and fits the terminal", "[oncpu]") {
  Profiled story;
  story.sample(6, "main;parse;copy").sample(3, "main;print;copy").sample(1, "main;read_[k]");
  const Table table = interval_report(story.samples(), {0_ms, 20_ms}, {}, true).tables.at(0);
  ListPosition position;
  CHECK(list_lines(table, position, {80, 6, true}) ==
        std::vector<std::string>{"Last 20.0 ms: 10 samples of cpu-clock, 10.0 ms on the CPU (0.50 CPUs)",
                                 "   SELF  CHILDREN  SELF TIME  SAMPLES  MODULE    FUNCTION",
                                 "> 90.0%     90.0%    9.00 ms        9  app       [.] copy",
                                 "          60.0% from parse < main", "          30.0% from print < main",
                                 "  10.0%     10.0%    1.00 ms        1  [kernel]  [k] read"});
  CHECK(list_lines(table, position, {1, 1}).size() == 1);
  for (const std::string& line : list_lines(table, position, {20, 30})) CHECK(line.size() <= 20);

  position.cursor = 1;
  CHECK(list_lines(table, position, {80, 3, true}).back().starts_with("> 10.0%"));
}

}  // namespace
}  // namespace tsuite::oncpu
