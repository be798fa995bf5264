// Text in other layouts and wrappings than the usual, and text that is only partly understood.
#include <fmt/core.h>
#include <zlib.h>

#include "common/formats/text/json_trace.hpp"
#include "common/render/report/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/traces/traced.hpp"
#include "tests/unit/formats/reading.hpp"

namespace tsuite::test {
namespace {

const Task a{7, "a"};
const Task b{8, "b"};

struct Columns {
  bool comm, pid, tid, cpu, mode, time, period, event, module, chains, source;
};

/// A sample as `perf script -F` prints it, with the widths of perf 6.1.
std::string perf_sample(const Columns& has, std::string_view comm, int tid, int time) {
  std::string text;
  if (has.comm) text += has.chains ? fmt::format("{} ", comm) : fmt::format("{:>16} ", comm);
  if (has.tid) text += has.pid ? fmt::format("{:5}/{:<5} ", 7, tid) : fmt::format("{:5} ", tid);
  if (has.cpu) text += "[001] ";
  if (has.mode) text += "U     ";
  if (has.time) text += fmt::format("{:5}.{:06}: ", 0, time);
  if (has.period) text += fmt::format("{:10} ", 9000);
  if (has.event) text += "cycles:u: ";
  const auto frame = [&](int address, std::string_view function) {
    return fmt::format("{}{:16x} {}{}\n{}", has.chains ? "\t" : " ", address, function,
                       has.module ? " (/bin/app)" : "", has.source ? "  app.c:12\n" : "");
  };
  if (!has.chains) return text + frame(0x401100, "leaf");
  return text + "\n" + frame(0x401100, "leaf") + frame(0x4010a0, "Stub: main 2") + "\n";
}

TEST_CASE("perf's samples are read with every choice of fields", "[formats]") {
  for (unsigned choice = 0; choice < 1U << 11U; ++choice) {
    const auto bit = [&](unsigned index) { return (choice >> index & 1U) != 0; };
    const Columns has{bit(0), bit(1), bit(2), bit(3), bit(4), bit(5),
                      bit(6), bit(7), bit(8), bit(9), bit(10)};
    if ((has.pid || has.mode) && !has.tid) continue;
    if (has.source && (has.pid || has.mode || has.cpu)) continue;
    std::string text;
    std::string expected;
    int index = 0;
    // One name passes for an address, and one ends as an id does.
    for (const std::string_view comm : {"dd", "worker 2", "app"}) {
      const int made_up = has.comm ? (1 << 22) - index : -1;
      ++index;
      text += perf_sample(has, comm, 100 + index, index);
      expected += fmt::format("{} cpu{} {} {} '{}' worth 0 ns in {}leaf\n", has.time ? index : 0,
                              has.cpu ? "1" : "?", has.tid ? 100 + index : made_up, has.period ? 9000 : 1,
                              has.event ? "cycles" : "unnamed", has.chains ? "Stub: main 2;" : "");
    }
    INFO(text);
    const Reading reading = read_trace(text);
    REQUIRE(reading.events == expected);
    REQUIRE(reading.doubts == std::string(has.event ? "" : "no_event_names 0\n") +
                                  (has.comm && !has.tid ? "no_thread_ids 0\n" : ""));
    REQUIRE((reading.facts.find("'worker 2'") != std::string::npos) == has.comm);
  }
}

TEST_CASE("samples without times are read without their indentation too", "[formats]") {
  CHECK(
      read_trace(
          "dd 100 cycles:\n401100 f (/bin/dd)\n4010a0 main (/bin/dd)\n\ndd 100 cycles:\n401100 f (/bin/dd)\n")
          .events == "0 cpu? 100 1 'cycles' worth 0 ns in main;f\n0 cpu? 100 1 'cycles' worth 0 ns in f\n");
}

TEST_CASE("the address of a sample's data is not its instruction", "[formats]") {
  CHECK(
      read_trace("app 7 0.000001: 1 page-faults:     7f0000001000           401100 f (/bin/app)\n").events ==
      "1 cpu? 7 1 'page-faults' worth 0 ns in f\n");
}

TEST_CASE("an instruction after a tracepoint's fields changes nothing", "[formats]") {
  const std::string clean = text_of(varied_trace(), layout::perf) +
                            "a 7 [000] 9.000001: block:block_rq_complete: 8,0 R () 2048 + 8 [-5]\n";
  for (const char* instruction : {" ffffffff81000010", " ffffffff81000010 submit+0x4 ([kernel.kallsyms])",
                                  "         c1000010 [unknown] ([unknown])"}) {
    std::string text;
    for (const char letter : clean)
      text += letter == '\n' ? instruction + std::string("\n") : std::string(1, letter);
    const Reading reading = read_trace(text);
    CHECK(reading.events == read_trace(clean).events);
    CHECK(reading.doubts.empty());
  }
}

TEST_CASE("tracepoints need their times and their names, but no thread's column", "[formats]") {
  const Trace trace = {switched(1, 0, {}, 0, a), woke(2, 0, a, b), switched(3, 0, a, 1, b)};
  CHECK(read_trace(text_of(trace, "[{cpu:03}] {time}: {system}:{name}: ")).events ==
        read_trace(text_of(trace)).events);
  const Reading untimed = read_trace(text_of(trace, "{comm} {tid} [{cpu:03}] {system}:{name}: "));
  CHECK(untimed.doubts == "events_without_time 3\n");
  CHECK_FALSE(untimed.info.features.has(Feature::switches));
  CHECK(refusal(text_of(trace, "{comm} {tid} [{cpu:03}] {time}: ")) ==
        "the file has the fields of tracepoints without their names");
}

TEST_CASE("times that are not times are refused by name", "[formats]") {
  std::string deltas;
  for (const int time : {0, 900, 20, 700, 10}) deltas += text_of({woke(time, 0, a, b)}, layout::perf);
  CHECK(refusal(deltas) == "the file has the time between events in place of their times");
  for (const char* columns : {"a-7 [000] 60990917155", "a-7 0d.s4. 60990917155"}) {
    CHECK(refusal(fmt::format("cpus=1\n{}: sched_waking: comm=b pid=8 prio=120 target_cpu=000\n", columns)) ==
          "the file has raw timestamps, and does not say what they count");
  }
}

TEST_CASE("frames under a line that was not understood belong to nobody", "[formats]") {
  const std::string first = "app 7 0.000001: 1 cycles:\n\t401100 work (/bin/app)\n";
  const std::string work = "1 cpu? 7 1 'cycles' worth 0 ns in work\n";
  for (const char* comm : {"app", "dd"}) {
    const Reading reading = read_trace(fmt::format(
        "{}\n{} 7 18446744069.414584: 900 cycles:\n\t401200 nap (/bin/app)\n\n{}", first, comm, first));
    CHECK(reading.events == work + work);
    CHECK(reading.doubts == "unparsed_lines 2\n");
  }
  CHECK(read_trace(first + "Warning: a message\n\t401000 main (/bin/app)\n").events ==
        "1 cpu? 7 1 'cycles' worth 0 ns in [truncated];work\n");
  CHECK(read_trace(first + " ABI:2 AX:0x1\n" + first).events == work + work);

  const std::string stack = "a-7 [000] d..2. 0.000003: <stack trace>\n => schedule\n";
  const std::string wakeup = text_of({woke(1, 0, a, b)});
  CHECK(read_trace(wakeup + "a-7 [000] 0.000002: sched_switch: torn\n" + stack).events ==
        read_trace(wakeup).events);
  CHECK(read_trace(wakeup + "CPU:0 [LOST 1 EVENTS]\n" + stack).events.find("schedule") == std::string::npos);
}

TEST_CASE("text that is mostly not understood is refused", "[formats]") {
  const auto with = [](int events, int others) {
    std::string text;
    for (int index = 0; index < events; ++index) text += text_of({woke(index, 0, a, b)});
    for (int index = 0; index < others; ++index) text += "GET /index.html 200\n";
    return refusal(text);
  };
  CHECK(with(1, 7) == "accepted");
  CHECK(with(1, 8).starts_with("most of the file was not understood"));
  CHECK(with(50, 50) == "accepted");
  CHECK(with(50, 51) ==
        "most of the file was not understood: 51 lines, against 50 that could be read; the first is line 51");
  CHECK(refusal("main                 6000\nother                  12\n") == "the file is not a trace");
  CHECK(refusal("int f() {\n\ta = b;\n}\nint g();\nint h();\n") == "the file is not a trace");
  CHECK(refusal("@[\n\t55e79dd4264a f+0 (/bin/app)\n]: 12\n") ==
        "the file holds the totals of stacks, and not events");
}

TEST_CASE("where the header says that rings wrapped, a CPU is unknown until its first event", "[formats]") {
  const std::string events = text_of({woke(10, 0, a, b), woke(30, 1, a, b), woke(40, 1, a, b)});
  const auto has_hole = [&](std::string_view entries) {
    return read_trace(fmt::format("# entries-in-buffer/entries-written: {}   #P:2\n{}", entries, events))
               .events.find("10 cpu1 -1 lost 0 from 10 to 30\n30 cpu1 7 wakes 8 'b' for cpu1\n40") !=
           std::string::npos;
  };
  CHECK(has_hole("3/42"));
  CHECK_FALSE(has_hole("3/3"));
}

TEST_CASE("ftrace text reads the same inside atrace's compression, inside JSON, and with --ts-diff",
          "[formats]") {
  const std::string clean = "# tracer: nop\n" + text_of(varied_trace());
  std::string packed(compressBound(clean.size()), '\0');
  uLongf size = packed.size();
  REQUIRE(compress(reinterpret_cast<Bytef*>(packed.data()), &size,
                   reinterpret_cast<const Bytef*>(clean.data()), clean.size()) == Z_OK);
  packed.resize(size);
  const Json json =
      Json::object()
          .set("traceEvents", Json::array().push(std::string(200'000, 'x') + "\"systemTraceEvents\": \""))
          .set("systemTraceEvents", clean)
          .set("metadata", "more");
  for (const std::string& file :
       {"TRACE:\n" + packed, "capturing trace... done\nTRACE:\n" + packed,
        "capturing trace... done\nTRACE:\n" + clean, json.dump(), "```json\n" + json.dump() + "\n```\n",
        "\xef\xbb\xbf" + json.dump(true),
        text_of(varied_trace(), "{comm}-{tid} [{cpu:03}] {time}: (+1106)  {name}: ")}) {
    const Reading reading = read_trace(file);
    CHECK(reading.events == read_trace(clean).events);
    CHECK(reading.doubts.empty());
  }
  CHECK(refusal(R"({"traceEvents": []})") ==
        "the file is JSON without ftrace text under \"systemTraceEvents\"");
}

TEST_CASE("JSON's escapes are undone wherever the file is cut into pieces", "[formats]") {
  const std::string_view json =
      R"({"a": "systemTraceEvents", "systemTraceEvents" : "\u003Ci\/\"\\\n\u00e9\ud83d\ude00", "b": "c"})";
  for (std::size_t cut = 0; cut < json.size(); ++cut) {
    text::JsonTrace reader;
    std::string trace;
    reader.unwrap(json.substr(0, cut), trace);
    reader.unwrap(json.substr(cut), trace);
    REQUIRE(trace == "<i/\"\\\n\u00e9\U0001f600");
  }
}

}  // namespace
}  // namespace tsuite::test
