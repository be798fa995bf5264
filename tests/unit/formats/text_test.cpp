// The text of ftrace, trace-cmd, systrace and perf script.
#include <fmt/core.h>

#include "tests/support/catch.hpp"
#include "tests/support/traces/traced.hpp"
#include "tests/unit/formats/reading.hpp"

namespace tsuite::test {
namespace {

const Task a{7, "a"};
const Task b{8, "b"};

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

/// What a line of ftrace text with this event and these fields reads as.
std::string meaning(std::string_view event) {
  const Reading reading = read_trace(fmt::format("  a-7  [000] 0.000001: {}\n", event), {.stacks = false});
  return reading.events.empty() ? reading.doubts : reading.events.substr(9, reading.events.size() - 10);
}

TEST_CASE("every layout of the columns gives the same events", "[formats]") {
  Trace trace = varied_trace();
  const std::string expected = read_trace(text_of(trace)).events;
  for (const std::string_view columns : {
           "{comm:>16}-{tid:<5} [{cpu:03}] {time:>12}: {name}:        ",
           "{comm:>16}-{tid:<5} [{cpu:03}] d..2 {time}: {name}: ",
           "{comm:>16}-{tid:<5} [{cpu:03}] dN..2.11 {time}: {name}: ",
           "{comm:>16}-{tid:<5} (    7) [{cpu:03}] d..2. {time}: {name}: ",
           "<{tid}>-{tid} (-----) [{cpu:03}] d..2 {time}: {name}: ",
           "<...>-{tid} {cpu}dN.2. {time}000: {name}: ",
           "{comm:>16} {tid:5} [{cpu:03}] {time}000: {system}:{name}: ",
           "{comm} 7/{tid:<5} [{cpu:03}] {time}:          1 {system}:{name}: ",
           "{comm} {tid} [{cpu:03}] {time}: {name}: ",
       }) {
    INFO(columns);
    const Reading reading = read_trace(text_of(trace, columns));
    CHECK(reading.events == expected);
    CHECK(reading.doubts.empty());
  }
}

TEST_CASE("the interrupt flag is found among 4, 5 or 8", "[formats]") {
  for (const std::string_view flags : {"d.h2", "dNs2.", "d..H2.1.", "d.Z2."}) {
    const std::string text =
        fmt::format("b-8 [000] {} 0.000001: sched_waking: comm=a pid=7 prio=120 target_cpu=000", flags);
    CHECK(read_trace(text).events == "1 cpu0 8 (interrupt) wakes 7 'a' for cpu0\n");
  }
}

TEST_CASE("text that has been through an editor or a ticket reads the same", "[formats]") {
  const std::string clean = text_of(varied_trace());
  const std::string expected = read_trace(clean).events;
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  const std::pair<std::string, std::string_view> cases[] = {
      {replaced(clean, "\n", "\r\n"), ""},
      {replaced(clean, "\n", "\r"), ""},
      {replaced(clean, "\n", " \n\n"), ""},
      {replaced(clean, "  ", "\xc2\xa0 "), ""},
      {"\xef\xbb\xbf" + clean, ""},
      {utf16, ""},
      {clean.substr(0, clean.size() - 1), ""},
      {"Trace of Tuesday's stall\n$ cat trace\n" + clean, "unparsed_lines 2\n"},
      {clean + "  writer-8  [001] d..2. 3.000001: sched_switch: prev_comm=writer prev_pid=8 prev_pr",
       "unparsed_lines 1\n"},
      {clean + "  writer-8  [001] d..2. 3.000001: sched_sw", "unparsed_lines 1\n"},
  };
  for (const auto& [text, doubts] : cases) {
    INFO(text.substr(0, 200));
    const Reading reading = read_trace(text);
    CHECK(reading.events == expected);
    CHECK(reading.doubts == doubts);
  }
}

TEST_CASE("a systrace page is read without its viewer", "[formats]") {
  const std::string clean = "# tracer: nop\n" + text_of(varied_trace());
  const std::string viewer =
      "<!DOCTYPE html>\n<html>\n<script>\n" + std::string(3'000'000, 'j') + "\n</script>\n";
  const std::string block = "<script class=\"trace-data\" type=\"application/text\">\n";
  const std::vector<std::string> pages{
      viewer + block + clean + "</script>\n" + block + "{\"traceEvents\": []}\n</script></html>\n",
      viewer + "<script>var linuxPerfData = \"\\\n" + replaced(clean, "\n", "\\n\\\n") + "\\n\";</script>\n"};
  for (const std::string& page : pages) {
    const Reading reading = read_trace(page);
    CHECK(reading.info.format == "systrace page");
    CHECK(reading.events == read_trace(clean).events);
    CHECK(reading.doubts.empty());
  }
}

TEST_CASE("fields are read in the kernel's, the raw and the plugins' wording", "[formats]") {
  CHECK(meaning("sched_switch: a:1:7 [120] W ==> b:8 [-1]") == "'a:1' leaves I for 8 'b'");
  CHECK(meaning("sched_switch: migration/0:7 [0] x ==> b:8 [120]") == "'migration/0' leaves P for 8 'b'");
  const auto state = [](std::string_view text) {
    return meaning(fmt::format(
        "sched_switch: prev_comm=a prev_pid=7 prev_prio=1 prev_state={} next_comm=b next_pid=8 next_prio=1",
        text));
  };
  for (const std::string_view text : {"256", "1024", "4096", "0x100", "R+"})
    CHECK(state(text) == "'a' leaves R+ for 8 'b'");
  for (const std::string_view text : {"2", "130", "D|K"}) CHECK(state(text) == "'a' leaves D for 8 'b'");
  for (const std::string_view text : {"128", "1026", "D|N", "I"})
    CHECK(state(text) == "'a' leaves I for 8 'b'");
  for (const std::string_view text : {"16", "64", "x"}) CHECK(state(text) == "'a' leaves X for 8 'b'");
  for (const std::string_view fields : {"comm=b pid=8 prio=120 success=1 target_cpu=002", "b:8 [120] CPU:002",
                                        "b:8 [120] success=1 CPU:002"}) {
    CHECK(meaning(fmt::format("sched_wakeup: {}", fields)) == "wakes 8 'b' for cpu2");
  }
  CHECK(meaning("contention_begin: 00000000a1b2c3d4 (flags=)") == "waits for 0xa1b2c3d4 flags 0");
  CHECK(meaning("contention_begin: lock_addr=0xffff8880 flags=34") == "waits for 0xffff8880 flags 34");
  CHECK(meaning("block_getrq: 8,0 WS 16 + 8 [a (b) 1 + 2]") == "block step 0 on 8,0 'WS' 16+8 error 0");
  CHECK(meaning("block_rq_complete: 8,0 FF () 18446744073709551615 + 0 [0]") ==
        "block step 4 on 8,0 'FF' 18446744073709551615+0 error 0");
  CHECK(meaning("contention_end: [FAILED TO PARSE] lock_addr=0x10 ret=0") == "gets 0x10 result 0");
  CHECK(meaning("sys_read(fd: 3, count: 1)") == "'sys_read' ?");
  CHECK(meaning("sched_waking: comm=b pid=99999999999 prio=120 target_cpu=002") == "unparsed_lines 1\n");
}

TEST_CASE("states one bit too high are corrected from the first line on", "[formats]") {
  const Reading reading =
      read_trace(text_of({switched(1, 0, a, 2, b), switched(2, 0, b, 4, {}), switched(3, 0, {}, 1, a)}));
  CHECK(reading.events ==
        "1 cpu0 7 'a' leaves S for 8 'b'\n2 cpu0 8 'b' leaves D for 0 'swapper'\n3 cpu0 0 'swapper' leaves R "
        "for 7 'a'\n");
  CHECK(reading.doubts == "shifted_states 0\n");
}

TEST_CASE("CPUs that come one after another are put in order", "[formats]") {
  Trace by_cpu;
  for (const int cpu : {1, 0}) {
    for (const Traced& event : varied_trace()) {
      if (event.cpu == cpu) by_cpu.push_back(event);
    }
  }
  CHECK(read_trace(text_of(by_cpu)).events == read_trace(text_of(varied_trace())).events);
}

TEST_CASE("each tool's mark of lost events makes the same hole", "[formats]") {
  const std::string before = text_of({woke(10, 0, a, b), woke(30, 1, a, b)});
  for (const char* mark : {"CPU:0 [LOST 12 EVENTS]\n", "CPU:0 [12 EVENTS DROPPED]\n",
                           "a 7 [000] 0.000050: PERF_RECORD_LOST lost 12\n"}) {
    CHECK(read_trace(before + mark + text_of({woke(50, 0, a, b)})).events ==
          "10 cpu0 7 wakes 8 'b' for cpu0\n10 cpu0 -1 lost 12 from 10 to 50\n30 cpu1 7 wakes 8 'b' for "
          "cpu1\n50 cpu0 7 wakes 8 'b' for cpu0\n");
  }
  const std::string wrapped = "# entries-in-buffer/entries-written: 2/42   #P:4\n" +
                              text_of({woke(10, 0, a, b)}) + "##### CPU 1 buffer started ####\n" +
                              text_of({woke(30, 1, a, b)});
  const Reading reading = read_trace(wrapped);
  CHECK(reading.events ==
        "10 cpu? -1 lost 40 from 10 to 10\n10 cpu0 7 wakes 8 'b' for cpu0\n10 cpu1 -1 lost 0 from 10 to "
        "30\n30 cpu1 7 wakes 8 'b' for cpu1\n");
  CHECK(reading.info.cpus == 4);
}

TEST_CASE("stacks go to their events", "[formats]") {
  const std::string expected =
      "1 cpu0 7 'a' leaves S for 8 'b' in app+0x1234;pipe_read;schedule\n2 cpu1 8 wakes 7 'a' for cpu1\n";
  const Trace first = {switched(1, 0, a, 1, b)};
  const Trace second = {woke(2, 1, b, a)};
  SECTION("in perf's text they follow at once") {
    const Reading reading = read_trace(text_of(first, layout::perf) +
                                       "\tffffffff81000010 perf_trace_sched_switch+0x10 ([kernel.kallsyms])\n"
                                       "\tffffffff81000110 schedule+0x10 ([kernel.kallsyms])\n"
                                       "    ffffffff81000210 pipe_read ([kernel.kallsyms])\n"
                                       "\t            1234 [unknown] (/bin/app)\n"
                                       "\t               0 [unknown] ([unknown])\n\n" +
                                       text_of(second, layout::perf));
    CHECK(reading.events == expected);
    CHECK(reading.info.features.has(Feature::switch_stacks));
    CHECK_FALSE(reading.info.features.has(Feature::waker_stacks));
  }
  SECTION("in ftrace's, another CPU may come between") {
    const Reading reading =
        read_trace(text_of(first) + text_of(second) +
                   "a-7 [000] d..2. 0.000003: <stack trace>\n"
                   " => trace_event_raw_event_sched_switch\n => schedule\n => pipe_read+0x10/0x40\n"
                   "a-7 [000] d..2. 0.000004: <user stack trace>\n => /bin/app[+0x1234]\n");
    CHECK(reading.events == expected);
    CHECK(reading.doubts.empty());
  }
}

TEST_CASE("perf's samples are read with or without a chain", "[formats]") {
  CHECK(
      read_trace(
          "app 7 0.000001: 250000 cpu-clock:ppp: 401000 f(int, char (*)[2])+0x4 (/bin/app (deleted))\n"
          "app 7 [001] 0.000002: 90 cycles:u: \n\t401000 leaf+0x4 (/bin/app)\n\t402000 main+0x8 (/bin/app)\n")
          .events ==
      "1 cpu? 7 250000 'cpu-clock' worth 250000 ns in f(int, char (*)[2])\n2 cpu1 7 90 'cycles' worth 0 ns "
      "in main;leaf\n");
}

TEST_CASE("perf's column of ids is not always the thread's", "[formats]") {
  const std::string_view nameless = "     :-1    -1 [{cpu:03}] {time}: {system}:{name}: ";
  const std::string_view local = "{comm} 2/3 [{cpu:03}] {time}: {system}:{name}: ";
  const Trace trace = {switched(1, 0, {}, 0, a), woke(2, 0, a, b), switched(3, 0, a, 16, {})};
  const std::string expected = read_trace(text_of(trace)).events;
  CHECK(read_trace(text_of(trace, nameless)).events == expected);
  const Reading reading = read_trace(text_of(trace, local));
  CHECK(reading.events == expected);
  CHECK(reading.info.pid_namespace);
  CHECK(reading.facts == "2 7 pid -1 parent -1 ? local 2/3\n");
}

TEST_CASE("a TGID column gives the process, and a name column the name of a thread that never switches",
          "[formats]") {
  CHECK(
      read_trace(text_of({woke(1, 0, a, b), woke(2, 0, a, b)}, "{comm}-{tid} (    5) [000] {time}: {name}: "))
          .facts == "1 7 pid 5 parent -1 'a'\n");
}

TEST_CASE("switches without a CPU are not passed off as usable", "[formats]") {
  const Reading reading =
      read_trace(text_of({switched(1, 0, a, 1, b)}, "{comm} {tid} {time}: {system}:{name}: "));
  CHECK(reading.doubts == "switches_without_cpu 1\n");
  CHECK_FALSE(reading.info.features.has(Feature::switches));
}

TEST_CASE("a trace_printk before any event does not open the window", "[formats]") {
  CHECK(read_trace("a-7 [000] 0.000001: bprint: early\n" + text_of({woke(2, 0, a, b)}) +
                   "a-7 [000] 0.000003: bprint: late\n")
            .events == "2 cpu0 7 wakes 8 'b' for cpu0\n3 cpu0 7 'bprint' ?\n");
}

TEST_CASE("text without seconds or events is refused", "[formats]") {
  CHECK(refusal("# tracer: nop\n a-7 [000] d..2. 123456789: sched_waking: comm=b pid=8 prio=120 "
                "target_cpu=000\n") == "the file was traced with a clock that does not count seconds");
  CHECK(refusal("# tracer: function_graph\n 0)   0.5 us | schedule();\n") ==
        "the file is ftrace text, but has no events that tsuite can read");
  CHECK(read_trace("# tracer: nop\n#\n").events.empty());
}

}  // namespace
}  // namespace tsuite::test
