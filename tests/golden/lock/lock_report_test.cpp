#include <map>

#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

/// The words of a command on the recording of `perf lock record`; none where the sample is absent.
std::vector<std::string> on_sample(std::vector<std::string> words) {
  const auto recording = sample_trace("guest/lock-6.12.perf.data");
  const auto symbols = sample_trace("guest/lock-6.12.kallsyms.xz");
  if (!recording || !symbols) return {};
  words.insert(words.end(), {"-i", *recording, "--kallsyms", *symbols});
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

TEST_CASE("lock contention has perf's counts and waits, under the true callers", "[lock]") {
  const auto words = on_sample({"lock", "contention", "--format", "json"});
  if (words.empty()) return;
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

TEST_CASE("the bare -t gives perf's figures for each thread", "[lock]") {
  const auto words = on_sample({"lock", "contention", "-t", "--format", "json"});
  if (words.empty()) return;
  const std::vector<Json> rows = run_tsuite(words).json()["locks"].items();
  CHECK(rows.size() == 33);
  check_rows(rows,
             {{"181", {9, 214.35, 72.13}},
              {"194", {173, 91.03, 72.53}},
              {"198", {238, 67.63, 55.23}},
              {"188", {8, 13.92, 6.03}}},
             [](const Json& row) { return std::to_string(row["tid"].integer()); });
}

TEST_CASE("perf's flags sort, filter and lay out the lock report", "[lock]") {
  if (on_sample({}).empty()) return;
  const auto output = [](const std::vector<std::string>& words) { return run_tsuite(on_sample(words)).out; };
  CHECK(output({"lock", "report", "-c", "-k", "contended", "-F", "contended", "-E", "2", "-x", ";"}) ==
        "name;kind;contended;address;tid;caller;holder_caller;idle;estimated\n"
        "pipe lock;mutex;1818;;;pipe_write;;0;0\n"
        "inode lock;rwsem:W;27;0xffff895f41079ec8;;shmem_file_write_iter;;0;0\n");
  CHECK(output({"lock", "report", "-L", "tasklist_lock", "-Y", "rwlock:W", "-S", "do_exit", "-F",
                "acquired,wait_max"}) ==
        "lock           kind      acquired      max\n"
        "tasklist_lock  rwlock:W         4  3.64 ms\n"
        "  waiter 100%  true x4 in do_exit < do_group_exit < __x64_sys_exit_group\n");
}

TEST_CASE("a trace with no lock events and no stacks is refused, by the events' names", "[lock]") {
  const auto recording = sample_trace("guest/sched-6.12.perf.data");
  if (!recording) return;
  const Outcome outcome = run_tsuite({"lock", "report", "-i", *recording});
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  CHECK(contains(outcome.err, "lock:contention_begin"));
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
