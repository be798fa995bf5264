// `syscall latency` and `syscall trace`, against strace and a program that counts its own calls.
#include <map>

#include "tests/live/oncpu/fixture.hpp"
#include "tests/support/catch.hpp"

namespace tsuite::test {
namespace {

Json report_of(std::vector<std::string> arguments, const std::string& scene) {
  arguments.insert(arguments.end(), {"--format", "json", "--", workload("call_maker"), scene});
  return run_tsuite(arguments).json();
}

TEST_CASE("Calls and errors are those that the program made, and that strace counts", "[syscall]") {
  if (!can_trace()) return;
  const Json report = report_of({"syscall", "latency"}, "count");
  CHECK(row_named(report["syscalls"], "getppid")["calls"].integer() == 10'000);
  CHECK(row_named(report["syscalls"], "chdir")["error_counts"].dump() ==
        R"([{"name":"ENOENT","count":60},{"name":"ENOTDIR","count":14}])");
  if (!have_program("strace")) return;

  const Outcome peer =
      run({"strace", "-f", "-c", "-U", "name,calls,errors", workload("call_maker"), "count"});
  std::size_t compared = 0;
  for (const std::string_view line : split(peer.err, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    const auto calls = words.size() < 2 ? std::nullopt : parse_integer<std::int64_t>(words[1]);
    // Whether joining a thread has to wait is a matter of timing.
    if (!calls || words[0] == "total" || words[0] == "futex") continue;
    INFO(line);
    const Json row = row_named(report["syscalls"], words[0]);
    REQUIRE_FALSE(row.is_null());
    CHECK(row["calls"].integer() == *calls);
    CHECK(row["errors"].integer() == (words.size() > 2 ? parse_integer<std::int64_t>(words[2]) : 0));
    ++compared;
  }
  CHECK(compared + (row_named(report["syscalls"], "futex").is_null() ? 0 : 1) ==
        report["syscalls"].items().size());
}

TEST_CASE("An exec by a second thread is one call, and the new program's calls follow", "[syscall]") {
  if (!can_trace()) return;
  const Json report = report_of({"syscall", "latency"}, "exec");
  CHECK(row_named(report["syscalls"], "execve")["calls"].integer() == 2);
  CHECK(row_named(report["syscalls"], "getppid")["calls"].integer() == 10'000);
}

TEST_CASE("A sleep that is stopped and continued is one call, with no error", "[syscall]") {
  if (!can_trace()) return;
  const Json report = report_of({"syscall", "latency"}, "stopped");
  const Json sleep = row_named(report["syscalls"], "nanosleep");
  CHECK(sleep["calls"].integer() == 1);
  CHECK(sleep["errors"].integer() == 0);
  CHECK(sleep["restarts"].integer() >= 1);
  CHECK(sleep["total_ns"].integer() >= (800_ms).count());
  CHECK(row_named(report["syscalls"], "restart_syscall").is_null());
}

TEST_CASE("Files that share a descriptor's number keep their own calls", "[syscall]") {
  if (!can_trace()) return;
  std::map<std::string, std::int64_t> calls;
  for (const Json& file :
       report_of({"syscall", "latency", "--by", "file", "-e", "lseek"}, "reuse")["files"].items())
    calls[file["file"].is_null() ? "/dev/urandom" : file["file"].text()] += file["calls"].integer();
  CHECK(calls ==
        std::map<std::string, std::int64_t>{{"/dev/null", 11}, {"/dev/urandom", 5}, {"/dev/zero", 23}});
}

TEST_CASE("A slow call has its file, result, stack and time, live and from a recording", "[syscall]") {
  if (!can_trace()) return;
  const TempDir folder;
  std::vector<std::string> words{"syscall", "trace", "--over", "200ms", "-e", "read", "--format", "json"};
  Outcome traced;
  Json report;
  if (GENERATE(true, false)) {
    traced = run_tsuite(
        {"record", "--syscalls", "-o", folder.file("calls"), "--", workload("call_maker"), "slow"});
    words.insert(words.end(), {"-i", folder.file("calls")});
    report = run_tsuite(words).json();
  } else {
    words.insert(words.end(), {"--", workload("call_maker"), "slow"});
    report = (traced = run_tsuite(words)).json();
  }
  std::vector<Json> calls = report["calls"].items();
  std::erase_if(calls, [](const Json& call) { return !contains(call["stack"].dump(), "await_reply"); });
  REQUIRE(calls.size() == 1);
  CHECK(calls[0]["file"].text().starts_with("pipe:["));
  CHECK(calls[0]["result"].integer() == 1);
  const std::int64_t truth = workload_truth(traced.err + traced.out)["read_ns"].integer();
  CHECK(calls[0]["duration_ns"].integer() <= truth);
  CHECK(calls[0]["duration_ns"].integer() > truth * 9 / 10);
  CHECK(calls[0]["blocked_ns"].integer() > truth / 2);
}

TEST_CASE("perf's recordings of calls are read, by number and by name", "[syscall]") {
  if (!can_trace() || !have_program("perf")) return;
  const TempDir folder;
  const std::string events = GENERATE("raw_syscalls:*", "syscalls:sys_*_chdir");
  REQUIRE(run({"perf", "record", "-N", "-m", "8M", "-o", folder.file("perf.data"), "-e", events, "--",
               workload("call_maker"), "count"})
              .status == 0);
  const Json report =
      run_tsuite({"syscall", "latency", "-i", folder.file("perf.data"), "--format", "json"}).json();
  CHECK(row_named(report["syscalls"], "chdir")["errors"].integer() == 74);
  CHECK(row_named(report["syscalls"], "chdir")["blocked_ns"].is_null());
  CHECK_FALSE(contains(report["trace"].dump(), "unmatched_syscalls"));
}

}  // namespace
}  // namespace tsuite::test
