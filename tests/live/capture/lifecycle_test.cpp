// However a run ends, it leaves nothing behind.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "common/linux/proc.hpp"
#include "tests/live/capture/tracing.hpp"

namespace tsuite::test {
namespace {

std::string top_level_settings() {
  std::string settings;
  for (const char* file : {"set_event", "tracing_on", "trace_clock", "trace_options", "buffer_size_kb"}) {
    settings += read_file(tracefs_directory() + "/" + file).value();
  }
  return settings;
}

/// Traces switches in an instance of its own.
struct OtherTool {
  OtherTool() {
    REQUIRE(mkdir(instance.c_str(), 0700) == 0);
    CHECK(write_file(instance + "/events/sched/sched_switch/enable", "1"));
  }
  ~OtherTool() { rmdir(instance.c_str()); }
  OtherTool(const OtherTool&) = delete;
  OtherTool& operator=(const OtherTool&) = delete;

  std::string instance = fmt::format("{}/instances/other-tool-{}", tracefs_directory(), getpid());
};

TEST_CASE("a signal prints the report, and ends the instance, the watchdog and the command", "[capture]") {
  if (!can_trace()) return;
  const std::string settings = top_level_settings();
  Process tracer(tsuite_command(
      {"sched", "latency", "--format", "json", "--", "sh", "-c", "sleep 100 & echo up; wait"}));
  tracer.await("\nup");
  CHECK(has_instance(tracer.pid()));
  CHECK(top_level_settings() == settings);
  const std::vector<LocalTid> family = with_descendants({LocalTid{tracer.pid()}});
  CHECK(family.size() == 4);
  tracer.signal(GENERATE(SIGINT, SIGTERM));
  const Json report = tracer.wait().json();
  CHECK_FALSE(threads_named(report, "sh").empty());
  for (const Json& row : report["threads"].items())
    CHECK((row["pid"].is_null() || row["pid"].integer() != tracer.pid()));
  CHECK_FALSE(has_instance(tracer.pid()));
  CHECK(eventually([&] { return !any_process_alive(family); }));
}

TEST_CASE("after kill -9 the watchdog removes the instance", "[capture]") {
  if (!can_trace()) return;
  Process tracer(tsuite_command({"offcpu", "--", "sh", "-c", "echo up; exec sleep 100"}));
  tracer.await("\nup");
  const std::vector<LocalTid> family = with_descendants({LocalTid{tracer.pid()}});
  REQUIRE(has_instance(tracer.pid()));
  tracer.signal(SIGKILL);
  CHECK(tracer.wait().status == 128 + SIGKILL);
  CHECK(eventually([&] { return !has_instance(tracer.pid()) && !any_process_alive(family); }));
}

TEST_CASE("a new run removes a stale instance, and spares living ones and other tools'", "[capture]") {
  if (!can_trace()) return;
  Process first(tsuite_command({"sched", "latency", "-a", "--self", "--format", "json"}));
  first.await("tracing");
  const OtherTool other;
  // It bears a living pid, which must not save it.
  const std::string stale = fmt::format("{}/instances/tsuite-{}-0", tracefs_directory(), getpid());
  CHECK(mkdir(stale.c_str(), 0700) == 0);
  const Outcome second = run_tsuite({"sched", "latency", "-d", "100ms", "--format", "json"});
  CHECK(rmdir(stale.c_str()) != 0);
  CHECK(rmdir(other.instance.c_str()) == 0);
  CHECK(second.json()["trace"]["duration_ns"].integer() == 100'000'000);
  CHECK(has_instance(first.pid()));
  first.signal(SIGINT);
  CHECK(threads_named(first.wait().json(), "tsuite-drain").size() >= 2);
}

TEST_CASE("another tool's trace keeps the names of its threads", "[capture]") {
  if (!can_trace()) return;
  const bool tsuite_first = GENERATE(true, false);
  std::optional<OtherTool> other;
  if (!tsuite_first) other.emplace();
  Process tracer(tsuite_command({"sched", "latency", "-a"}));
  tracer.await("tracing");
  if (tsuite_first) other.emplace();
  const std::string name = fmt::format("named-{}-{:d}", getpid(), tsuite_first);
  run({"sh", "-c", "printf " + name + " > /proc/self/comm; sleep 0.01; true"});
  CHECK(contains(read_file(tracefs_directory() + "/saved_cmdlines").value_or(""), name));
}

TEST_CASE("the command's status is passed on, and its output kept out of the report", "[capture]") {
  if (!can_trace()) return;
  const Outcome failed =
      run_tsuite({"sched", "latency", "--format", "json", "--", "sh", "-c", "echo its-own; exit 7"});
  CHECK(failed.status == 7);
  CHECK(Json::parse(failed.out).has("threads"));
  CHECK(contains(failed.err, "\nits-own"));

  const Outcome missing = run_tsuite({"sched", "latency", "--", "no-such-program"});
  CHECK(missing.status == 1);
  CHECK(contains(missing.err, "error: cannot run no-such-program: No such file or directory"));
}

TEST_CASE("the command inherits neither the tracer's priority nor its descriptors", "[capture]") {
  if (!can_trace()) return;
  const std::string script = "nice; ulimit -n; ls /proc/self/fd; grep SigIgn /proc/self/status";
  CHECK(contains(run_tsuite({"offcpu", "--", "sh", "-c", script}).err, run({"sh", "-c", script}).out));
}

TEST_CASE("the command keeps the ignored and blocked signals that it would have had", "[capture]") {
  if (!can_trace()) return;
  const std::vector<std::string> setting{"env", "--ignore-signal=PIPE,CHLD,XFSZ,INT,HUP",
                                         "--block-signal=USR1"};
  const auto under_setting = [&](std::vector<std::string> words) {
    words.insert(words.begin(), setting.begin(), setting.end());
    words.insert(words.end(), {"grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"});
    return run(words);
  };
  const std::string untraced = under_setting({}).out;
  REQUIRE(contains(untraced, "SigBlk:\t0000000000000200"));
  const Outcome traced = under_setting(tsuite_command({GENERATE("offcpu", "stat"), "--"}));
  CHECK(traced.status == 0);
  CHECK(contains(traced.out + traced.err, untraced));
}

bool has_perf_events(pid_t tracer) {
  return contains(run({"ls", "-l", fmt::format("/proc/{}/fd", tracer)}).out, "perf_event");
}

TEST_CASE("the tracing ends on time while the output is blocked, and the reader still gets it", "[capture]") {
  if (!can_trace()) return;
  const TempDir folder;
  const std::string fifo = folder.path() + "/fifo";
  REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
  const Fd reader(open(fifo.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  REQUIRE(fcntl(reader.get(), F_SETPIPE_SZ, 4096) > 0);
  const Process storm({workload("stress"), "storm", "100000000"});
  const bool by_signal = GENERATE(false, true);
  Process tracer({"sh", "-c",
                  fmt::format("exec {} record -p {} -d {} -o - > {}", tsuite_program(), storm.pid(),
                              by_signal ? "100" : "1", fifo)});
  tracer.await("tracing");
  if (by_signal) {
    const std::string stack = fmt::format("/proc/{}/stack", tracer.pid());
    REQUIRE(eventually([&] { return contains(read_file(stack).value_or(""), "pipe_write"); }));
    CHECK(has_instance(tracer.pid()));
    CHECK(has_perf_events(tracer.pid()));
    tracer.signal(SIGTERM);
  }
  CHECK(eventually([&] { return !has_instance(tracer.pid()) && !has_perf_events(tracer.pid()); }));
  storm.signal(SIGKILL);
  REQUIRE(any_process_alive({LocalTid{tracer.pid()}}));

  const Json report =
      run({"sh", "-c", fmt::format("cat {} | {} sched latency -i - --format json", fifo, tsuite_program())})
          .json();
  CHECK(tracer.wait().status == 0);
  CHECK_FALSE(report["threads"].items().empty());
  if (!by_signal) CHECK(report["trace"]["duration_ns"].integer() == 1'000'000'000);
  for (const Json& warning : report["trace"]["warnings"].items())
    CHECK_FALSE(contains(warning.text(), "cut short"));
}

TEST_CASE("rows for a pipe are held until the trace ends, and arrive whole", "[capture]") {
  if (!can_trace()) return;
  const std::string script =
      fmt::format("{} sched timehist --format json --comm 'storm-*' -- {} storm 500 | cat", tsuite_program(),
                  workload("stress"));
  const Outcome outcome = run({"sh", "-c", script});
  CHECK(outcome.out.size() > 100'000);
  CHECK(outcome.json()["trace"]["lost_events"].integer() == 0);
}

TEST_CASE("a closed pipe or a full disk ends the run cleanly", "[capture]") {
  if (!can_trace()) return;
  Process piped({"sh", "-c",
                 fmt::format("({} sched map -- {} storm 5000; echo status $? >&2) | head -n 1",
                             tsuite_program(), workload("stress"))});
  const Outcome outcome = piped.wait();
  CHECK(contains(outcome.err, "status 0"));
  CHECK_FALSE(contains(outcome.err, "error"));

  Process full(tsuite_command({"sched", "latency", "-d", "50ms", "-o", "/dev/full"}));
  const Outcome refused = full.wait();
  CHECK(refused.status == 1);
  CHECK(contains(refused.err, "cannot write /dev/full: No space left on device"));
  CHECK_FALSE(has_instance(full.pid()));
}

TEST_CASE("tracefs is mounted when it is absent, and no mount is left", "[capture]") {
  if (!can_trace()) return;
  const Outcome outcome =
      run({"unshare", "-m", "sh", "-c",
           fmt::format("umount -a -l -t tracefs; {} offcpu -- sleep 0.1 && ! grep tracefs /proc/mounts",
                       tsuite_program())});
  CAPTURE(outcome.err);
  CHECK(outcome.status == 0);
  CHECK(folded_time(outcome.out, "nanosleep") > 50'000);
}

}  // namespace
}  // namespace tsuite::test
