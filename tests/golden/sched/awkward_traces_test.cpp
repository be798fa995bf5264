// Traces on which tools of this kind go wrong, from the file's bytes to each report.
#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traces/trace_dat_writer.hpp"

namespace tsuite::test {
namespace {

using Lines = std::vector<std::string>;

const Task idle;
const Task a{7, "a"};
const Task b{8, "b"};
constexpr int asleep = 1;
constexpr int zombie = 32;
constexpr int preempted = 256;

Outcome report_on(std::string_view file, std::string_view command) {
  Lines words;
  for (const std::string_view word : split(command, ' ')) words.emplace_back(word);
  words.insert(words.end(), {"-i", "-"});
  return run_tsuite(words, file);
}

/// The output of a command that must succeed.
std::string output_of(std::string_view file, std::string_view command) {
  const Outcome outcome = report_on(file, command);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

/// The rows of `sched latency` in order of their text, with times in microseconds.
Lines latency_rows(std::string_view file, const std::string& options = "") {
  Lines rows;
  for (const Json& row :
       report_on(file, "sched latency --format json " + options).json()["threads"].items()) {
    rows.push_back(fmt::format("{} {}: run {}, delay {}, blocked {}, unknown {}", row["tid"].integer(),
                               row["comm"].text(), row["runtime_ns"].integer() / 1000,
                               row["delay"]["total_ns"].integer() / 1000, row["blocked_ns"].integer() / 1000,
                               row["unknown_ns"].integer() / 1000));
  }
  std::sort(rows.begin(), rows.end());
  return rows;
}

Traced woke_for(int target, Traced wakeup) {
  wakeup.values.back() = target;
  return wakeup;
}

Trace two_threads(const Task& first) {
  return {switched(10, 0, idle, 0, first), switched(20, 0, first, asleep, b), woke(30, 0, b, first),
          switched(35, 0, b, preempted, first), switched(50, 0, first, asleep, b)};
}

/// As `perf script` prints it.
std::string with_stacks(const Trace& trace) {
  std::string text;
  for (const Traced& event : trace)
    text += text_of({event}, layout::perf) + "\t1234 wait_here (/bin/app)\n\n";
  return text;
}

const Lines text_reports = {"sched latency --blame --worst 3",
                            "sched timehist",
                            "sched map",
                            "offcpu",
                            "offcpu --format table",
                            "why",
                            "script"};
const Lines csv_reports = {"sched latency --format csv", "sched timehist --format csv",
                           "offcpu --format csv"};
const Lines json_reports = {"sched latency --format json", "sched timehist --format json",
                            "offcpu --format json", "why --format json"};
const Lines pictures = {"sched map --format svg", "offcpu --format svg", "why --format svg"};

bool is_plain_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(),
                     [](char c) { return c == '\n' || c == '\t' || (c >= ' ' && c <= '~'); });
}

TEST_CASE("an awkward name has the same row from binary and text, in JSON and CSV", "[awkward]") {
  const std::pair<std::string, std::string> names_and_fields[] = {{"a b", "a b"},
                                                                  {"[x 0]", "[x 0]"},
                                                                  {"7", "7"},
                                                                  {"a ==> b", "a ==> b"},
                                                                  {"a 12 [003]", "a 12 [003]"},
                                                                  {"a;b", R"("a;b")"},
                                                                  {"", R"("")"},
                                                                  {"caf\xc3", R"(caf\xc3)"},
                                                                  {"=1+1", "'=1+1"},
                                                                  {"<script>", "<script>"},
                                                                  {"\x1b[31m", R"(\x1b[31m)"}};
  for (const auto& [name, field] : names_and_fields) {
    INFO(field);
    const Trace trace = two_threads({7, name});
    const std::string in_json = name == "caf\xc3" ? "caf\ufffd" : name;
    for (const std::string& file : {text_of(trace), TraceDatWriter().add(trace).bytes()}) {
      CHECK(latency_rows(file, "-t 7") == Lines{"7 " + in_json + ": run 25, delay 5, blocked 10, unknown 0"});
      CHECK(contains(output_of(file, "sched latency --format csv"), "\n" + field + ",7,,25000,2,"));
    }
  }
}

TEST_CASE("no report passes on a name's control code, half character, formula or markup", "[awkward]") {
  const std::string file = with_stacks(two_threads({7, "=\x1b[2J<script>\xc3"}));
  const auto is_harmless = [](const std::string& text) {
    return !contains(text, "\x1b") && !contains(text, ">\xc3") && !contains(text, ";\xc3");
  };
  for (const Lines& commands : {text_reports, csv_reports, json_reports, pictures}) {
    for (const std::string& command : commands) {
      INFO(command);
      const Outcome outcome = report_on(file, command);
      CHECK(outcome.status == 0);
      CHECK(contains(outcome.out, "[2J"));
      CHECK(is_harmless(outcome.out));
      CHECK(is_plain_ascii(outcome.err));
      if (commands == json_reports) CHECK_NOTHROW(Json::parse(outcome.out));
      if (commands == csv_reports) CHECK_FALSE((contains(outcome.out, "\n=") || contains(outcome.out, ",=")));
      if (commands == pictures) {
        CHECK(contains(outcome.out, "[2J&lt;script&gt;"));
        CHECK_FALSE(contains(outcome.out, "[2J<"));
      }
    }
  }
}

TEST_CASE("a thread that is renamed or execs has its last name, and its neighbours keep theirs",
          "[awkward]") {
  const Task after_exec{8, "ls"};
  const Task heir_of_b{9, "b"};
  const Task heir_of_a{10, "a"};
  const Trace trace = {switched(10, 0, idle, 0, a),
                       switched(10, 1, idle, 0, b),
                       {20, 0, a, "task_rename", {"a", "renamed", 0}},
                       {30, 1, after_exec, "sched_process_exec", {"/bin/ls", 8, 8}},
                       switched(40, 1, after_exec, asleep, heir_of_b),
                       woke(50, 1, heir_of_b, heir_of_a),
                       switched(60, 1, heir_of_b, asleep, heir_of_a)};
  const Lines expected = {
      "10 a: run 0, delay 10, blocked 40, unknown 0", "7 renamed: run 50, delay 0, blocked 0, unknown 0",
      "8 ls: run 30, delay 0, blocked 20, unknown 0", "9 b: run 20, delay 0, blocked 0, unknown 30"};
  CHECK(latency_rows(text_of(trace)) == expected);
  CHECK(latency_rows(TraceDatWriter().add(trace).bytes()) == expected);
}

TEST_CASE("every output gives the same figure for lost events, once", "[awkward]") {
  const std::string file = with_stacks(two_threads(a)) + "a 7 [000] 0.000060: PERF_RECORD_LOST lost 4321\n" +
                           with_stacks({switched(60, 0, idle, 0, a), switched(70, 0, a, asleep, idle)});
  constexpr std::string_view figure = "4321 events were lost";
  for (const Lines& commands :
       {text_reports, csv_reports, json_reports, pictures, Lines{"info", "export", "lock report"}}) {
    for (const std::string& command : commands) {
      const Outcome outcome = report_on(file, command);
      INFO(command << ": " << outcome.err);
      CHECK(outcome.status == 0);
      CHECK(contains(outcome.err, figure));
      CHECK(outcome.err.find("were lost") == outcome.err.rfind("were lost"));
      if (commands == json_reports) CHECK(outcome.json()["trace"]["lost_events"].integer() == 4321);
      if (commands == pictures) CHECK(contains(outcome.out, figure));
    }
  }
}

TEST_CASE("no delay reaches into the time before a CPU's ring began", "[awkward]") {
  const std::string file = "# entries-in-buffer/entries-written: 6/46   #P:2\n" +
                           text_of({switched(10, 0, idle, 0, a), switched(20, 0, a, asleep, idle),
                                    woke_for(1, woke(30, 0, idle, a))}) +
                           "##### CPU 1 buffer started ####\n" +
                           text_of({switched(500, 1, b, preempted, a), switched(600, 1, a, asleep, b),
                                    switched(700, 1, b, asleep, idle)});
  CHECK(latency_rows(file) == Lines{"7 a: run 110, delay 0, blocked 100, unknown 480",
                                    "8 b: run 100, delay 100, blocked 0, unknown 490"});
  CHECK(report_on(file, "sched latency --format json").json()["trace"]["lost_events"].integer() == 40);
}

TEST_CASE("with a clock 50 us behind, a switch-in before its wakeup makes no negative delay", "[awkward]") {
  const auto rows_with_lag = [](int lag) {
    return latency_rows(
        TraceDatWriter()
            .add({switched(100, 0, idle, 0, a), switched(200, 0, a, asleep, b),
                  woke_for(1, woke(300, 0, b, a)), switched(600, 0, b, asleep, idle),
                  switched(310 - lag, 1, idle, 0, a), switched(400 - lag, 1, a, preempted, idle),
                  switched(500 - lag, 1, idle, 0, a)})
            .bytes());
  };
  const std::string bystander = "8 b: run 400, delay 0, blocked 0, unknown 100";
  CHECK(rows_with_lag(0) == Lines{"7 a: run 290, delay 110, blocked 100, unknown 0", bystander});
  CHECK(rows_with_lag(50) == Lines{"7 a: run 340, delay 100, blocked 60, unknown 0", bystander});
}

TEST_CASE("after 20,000 short processes each has its time, and so has a sleeper", "[awkward]") {
  Trace trace;
  for (int i = 0; i < 20'000; ++i) {
    const Task child{100 + i, "short"};
    const int us = 10 + 10 * i;
    trace.insert(trace.end(), {forked(us, 0, a, child), switched(us + 1, 0, a, preempted, child),
                               switched(us + 4, 0, child, zombie, a)});
  }
  const Task sleeper{50'000, "sleeper"};
  trace.insert(trace.end(),
               {switched(300'000, 0, a, asleep, sleeper), switched(300'010, 0, sleeper, asleep, idle),
                woke(305'010, 0, idle, sleeper), switched(305'017, 0, idle, 0, sleeper),
                switched(305'020, 0, sleeper, asleep, idle)});
  const std::string file = TraceDatWriter().add(trace).bytes();
  CHECK(contains(output_of(file, "sched latency --by comm --format csv"), "\nshort,20000,60000000,20000,"));
  CHECK(latency_rows(file, "--comm sleeper") ==
        Lines{"50000 sleeper: run 13, delay 7, blocked 5000, unknown 299990"});
}

TEST_CASE("each report names the event that a trace lacks, and prints no table", "[awkward]") {
  const std::string file = text_of({{10, 0, a, "sched_process_exit", {"a", 7, 120}}});
  const std::pair<std::string_view, std::string_view> needs[] = {{"sched latency", "sched_switch"},
                                                                 {"sched timehist", "sched_switch"},
                                                                 {"sched map", "sched_switch"},
                                                                 {"export", "sched_switch"},
                                                                 {"offcpu", "sched_switch"},
                                                                 {"why", "sched_switch"},
                                                                 {"lock report", "lock:contention_begin"},
                                                                 {"block latency", "block:block_rq_issue"},
                                                                 {"cpu report", "CPU samples"}};
  for (const auto& [command, event] : needs) {
    const Outcome outcome = report_on(file, command);
    INFO(command << ": " << outcome.err);
    CHECK(outcome.status == 1);
    CHECK(outcome.out.empty());
    CHECK(contains(outcome.err, event));
    CHECK(contains(outcome.err, "hint: record "));
  }
}

}  // namespace
}  // namespace tsuite::test
