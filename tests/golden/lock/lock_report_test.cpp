#include <fmt/core.h>

#include <map>

#include "tests/golden/sched/stories.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/traces/scenario.hpp"
#include "tests/unit/lock/lock_story.hpp"

namespace tsuite::test {
namespace {

/// The words of a command on the recording of `perf lock record`.
std::vector<std::string> on_sample(std::vector<std::string> words) {
  const std::string recording = sample_trace("guest/lock-6.12.perf.data");
  const std::string symbols = sample_trace("guest/lock-6.12.kallsyms.xz");
  words.insert(words.end(), {"-i", recording, "--kallsyms", symbols});
  return words;
}

struct Figures {
  std::int64_t contended;
  double total_ms;
  double max_ms;
};

/// perf prints two decimals, and one total is the sum of three of its rows.
void check_rows(const std::vector<Json>& rows, const std::map<std::string, Figures>& expected,
                std::string (*key_of)(const Json&)) {
  std::size_t compared = 0;
  for (const Json& row : rows) {
    const auto found = expected.find(key_of(row));
    if (found == expected.end()) continue;
    INFO(found->first);
    CHECK(row["contended"].integer() == found->second.contended);
    CHECK(row["wait_total_ns"].number() / 1e6 == Approx(found->second.total_ms).margin(0.015));
    CHECK(row["wait_max_ns"].number() / 1e6 == Approx(found->second.max_ms).margin(0.01));
    ++compared;
  }
  CHECK(compared == expected.size());
}

/// Waits for two pipes' mutexes, an inode's rwsem and tasklist_lock.
Scenario contention() {
  constexpr int mutex = 32;
  constexpr int write = 4;
  constexpr int spin = 1;
  const std::string pipe_write = "ksys_write;vfs_write;pipe_write;__mutex_lock.constprop.0";
  const std::string file_write =
      "ksys_write;vfs_write;shmem_file_write_iter;down_write;rwsem_down_write_slowpath";
  Scenario story;
  std::int64_t us = 1'000'000;
  const auto wait = [&](const Task& task, std::uint64_t lock, int flags, const std::string& stack,
                        std::int64_t length) {
    const auto address = static_cast<std::int64_t>(lock);
    story.run(us, 0, task).add(us, 0, "contention_begin", {address, flags}).with_stack(stack);
    story.add(us + length, 0, "contention_end", {address, 0}).run(us + length + 10, 0, {});
    us += length + 100;
  };
  wait({7, "writer"}, 0xffff888000001000, mutex, pipe_write, 1000);
  wait({7, "writer"}, 0xffff888000002000, mutex, pipe_write, 3000);
  wait({8, "reader"}, 0xffff888000001000, mutex, "ksys_read;vfs_read;pipe_read;__mutex_lock.constprop.0",
       500);
  wait({7, "writer"}, 0xffff888000003000, write, file_write, 20'000);
  wait({9, "dd"}, 0xffff888000003000, write, file_write, 70'000);
  wait({10, "true"}, 0xffff888000004000, spin | write,
       "__x64_sys_exit_group;do_group_exit;do_exit;queued_write_lock_slowpath", 2500);
  wait({11, "sh"}, 0xffff888000004000, spin | write, "kernel_clone;copy_process;queued_write_lock_slowpath",
       300);
  return story;
}

TEST_CASE("kernel locks' waits are summed by caller and by thread, in every format", "[lock]") {
  for (const std::string& format : all_formats()) {
    INFO(format);
    const ScenarioFile file(contention(), format);
    const auto rows = [&](const std::vector<std::string>& words, std::string_view key) {
      std::string lines;
      for (const Json& row : file.report(words)["locks"].items()) {
        lines += fmt::format("{} x{} {} {}\n", row[key].dump(), row["contended"].integer(),
                             row["wait_total_ns"].number() / 1e3, row["wait_max_ns"].number() / 1e3);
      }
      return lines;
    };
    CHECK(rows({"lock", "contention"}, "name") ==
          "\"shmem_file_write_iter\" x2 90000 70000\n\"pipe_write\" x2 4000 3000\n\"do_exit\" x1 2500 2500\n"
          "\"pipe_read\" x1 500 500\n\"copy_process\" x1 300 300\n");
    CHECK(rows({"lock", "contention", "-t"}, "tid") ==
          "9 x1 70000 70000\n7 x3 24000 20000\n10 x1 2500 2500\n8 x1 500 500\n11 x1 300 300\n");
  }
}

TEST_CASE("perf's flags sort, filter and lay out a generated lock report", "[lock]") {
  const ScenarioFile file(contention());
  CHECK(file.run({"lock", "report", "-c", "-k", "contended", "-F", "contended", "-E", "2", "-x", ";"}).out ==
        "name;kind;contended;address;tid;caller;holder_caller;idle;estimated\n"
        "pipe lock;mutex;3;;;pipe_write;;0;0\n"
        "inode lock;rwsem:W;2;0xffff888000003000;;shmem_file_write_iter;;0;0\n");
  CHECK(file.run({"lock", "report", "-L", "tasklist_lock", "-Y", "rwlock:W", "-S", "do_exit", "-F",
                  "acquired,wait_max"})
            .out ==
        "LOCK           KIND      ACQUIRED      MAX\n"
        "tasklist_lock  rwlock:W         1  2.50 ms\n"
        "  waiter 100%  true (10) in do_exit < do_group_exit < __x64_sys_exit_group\n");
}

TEST_CASE("lock contention has perf's counts and waits, under the true callers", with_samples("[lock]")) {
  const auto words = on_sample({"lock", "contention", "--format", "json"});
  // perf names a frame or two further out, and splits shmem_file_write_iter into three rows.
  check_rows(run_tsuite(words).json()["locks"].items(),
             {{"shmem_file_write_iter", {9 + 11 + 7, 214.35 + 188.58 + 179.27, 74.27}},
              {"pipe_write", {1282, 311.17, 57.04}},
              {"pipe_read", {536, 110.38, 72.53}},
              {"__do_wait", {10, 26.12, 6.03}},
              {"do_exit", {4, 8.09, 3.64}},
              {"copy_process", {2, 0.407, 0.346}}},
             [](const Json& row) { return row["name"].text(); });
}

TEST_CASE("the bare -t gives perf's figures for each thread", with_samples("[lock]")) {
  const auto words = on_sample({"lock", "contention", "-t", "--format", "json"});
  const std::vector<Json> rows = run_tsuite(words).json()["locks"].items();
  CHECK(rows.size() == 33);
  check_rows(rows,
             {{"181", {9, 214.35, 72.13}},
              {"194", {173, 91.03, 72.53}},
              {"198", {238, 67.63, 55.23}},
              {"188", {8, 13.92, 6.03}}},
             [](const Json& row) { return std::to_string(row["tid"].integer()); });
}

TEST_CASE("perf's flags sort, filter and lay out the lock report", with_samples("[lock]")) {
  const auto output = [](const std::vector<std::string>& words) { return run_tsuite(on_sample(words)).out; };
  CHECK(output({"lock", "report", "-c", "-k", "contended", "-F", "contended", "-E", "2", "-x", ";"}) ==
        "name;kind;contended;address;tid;caller;holder_caller;idle;estimated\n"
        "pipe lock;mutex;1818;;;pipe_write;;0;0\n"
        "inode lock;rwsem:W;27;0xffff895f41079ec8;;shmem_file_write_iter;;0;0\n");
  CHECK(output({"lock", "report", "-L", "tasklist_lock", "-Y", "rwlock:W", "-S", "do_exit", "-F",
                "acquired,wait_max"}) ==
        "LOCK           KIND      ACQUIRED      MAX\n"
        "tasklist_lock  rwlock:W         4  3.64 ms\n"
        "  waiter 100%  true x4 in do_exit < do_group_exit < __x64_sys_exit_group\n");
}

void check_refused(const std::string& recording) {
  const Outcome outcome = run_tsuite({"lock", "report", "-i", recording});
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  CHECK(contains(outcome.err, "lock:contention_begin"));
}

TEST_CASE("a trace with no lock events and no stacks is refused, by the events' names", "[lock]") {
  check_refused(ScenarioFile(Scenario().run(10, 0, {7, "a"}).run(20, 0, {}), "trace.dat 6").path());
}

TEST_CASE("perf's trace with no lock events and no stacks is refused", with_samples("[lock]")) {
  check_refused(sample_trace("guest/sched-6.12.perf.data"));
}

/// The worker waits twice for the flusher's mutex. If `rationed`, its second wait has no stack of its own.
void tell_two_waits(Story& story, bool rationed) {
  story.info.features.add(Feature::calls);
  story.thread(1, "worker", 1).thread(2, "flusher", 1).place(0, 1).place(1, 2).begin(0);
  for (const int start : {10, 40}) {
    story.run(start, 0, 0).last().rationed = rationed;
    if (start == 10 || !rationed) {
      story.with_stack("post;pthread_mutex_lock").with_call(futex(story, 0x4000, plain_wait, 2, "ledger"));
    }
    story.wake(start + 20, 1, 1, 0).with_stack("sync;pthread_mutex_unlock").run(start + 20, 0, 1);
  }
  story.end(100);
}

TEST_CASE("every format of the lock report says when its figures are estimates", "[lock]") {
  for (const bool rationed : {true, false}) {
    CAPTURE(rationed);
    Story story;
    tell_two_waits(story, rationed);
    const auto report = [&](const char* format) {
      return run_on(story, {"lock", "report", "--format", format});
    };
    const auto doubts = [](std::string_view text) { return contains(text, "stacks were sampled: for "); };
    CHECK(doubts(report("svg").out) == rationed);
    CHECK(doubts(run({"gzip", "-dc"}, report("pprof").out).out) == rationed);
    CHECK(doubts(report("json").out) == rationed);
    CHECK(doubts(report("csv").err) == rationed);
    CHECK(doubts(report("folded").err) == rationed);
    const Outcome table = report("table");
    CHECK(contains(table.out, "~ Stacks were sampled") == rationed);
    CHECK_FALSE(doubts(table.out + table.err));
  }
}

TEST_CASE("the lock report marks the ids of threads outside the PID namespace", "[lock]") {
  Story story;
  story.info.pid_namespace = true;
  tell_two_waits(story, false);
  const auto report = [&](const char* format) {
    return run_on(story, {"lock", "report", "--by", "thread", "--format", format});
  };
  const std::string table = report("table").out;
  CHECK(contains(table, "\nworker (1*)  user-mutex"));
  CHECK(contains(table, "holder 100%  flusher (2*) in sync"));
  CHECK(contains(table, "* The host's id"));
  const std::string csv = report("csv").out;
  CHECK(contains(csv, ",estimated,host_ids\n"));
  CHECK(csv.ends_with(",1,post,sync,0,0,tid\n"));
  const Json row = report("json").json()["locks"].items().at(0);
  CHECK(row["host_ids"].boolean());
  CHECK(row["holders"].items().at(0)["threads"].items().at(0)["host_ids"].boolean());
}

TEST_CASE("wrong lock options are usage errors", "[lock]") {
  const std::vector<std::vector<std::string>> mistakes = {{"--by", "colour"},
                                                          {"-k", "speed"},
                                                          {"-F", "speed"},
                                                          {"-Y", "mutx"},
                                                          {"-l", "-c"},
                                                          {"-x", ",", "--format", "json"},
                                                          {"--stacks", "holders", "--format", "json"},
                                                          {"--hist", "--format", "csv"}};
  for (std::vector<std::string> words : mistakes) {
    INFO(words[0]);
    words.insert(words.begin(), {"lock", "report", "-i", "/dev/null"});
    CHECK(run_tsuite(words).status == 2);
  }
}

}  // namespace
}  // namespace tsuite::test
