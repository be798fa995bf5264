// Go programs, built by $TSUITE_GO or else by the go on PATH.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>

#include "common/base/file.hpp"
#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "tests/live/why/findings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

const Words stripped = {"-ldflags=-s -w"};

std::string compiler() {
  const char* chosen = std::getenv("TSUITE_GO");
  return chosen != nullptr ? chosen : "go";
}

bool can_run_go() { return can_trace() && !emulated() && (compiler() != "go" || have_program("go")); }

/// Each is built once.
std::string built(const std::string& name, const Words& flags = {}) {
  static const TempDir folder;
  static std::map<std::string, std::string> programs;
  const auto [program, added] =
      programs.try_emplace(name + join(flags, " "), folder.file(name + std::to_string(programs.size())));
  if (!added) return program->second;
  Words command = {"env", "CC=gcc", "CGO_ENABLED=" + std::to_string(int{name == "go_calls_c"}), compiler(),
                   "build"};
  append(command, flags);
  append(command, {"-o", program->second, source_file("tests/workloads/runtimes/" + name + ".go")});
  const Outcome outcome = run(command);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return program->second;
}

class Program {
 public:
  explicit Program(const Words& command) : process_(precedence_.command(command), "", folder_.path()) {
    process_.await("ready");
  }

  Outcome trace(Words words, const std::string& duration = "1") const {
    append(words, {"-p", std::to_string(process_.pid()), "-d", duration});
    Outcome outcome = run(precedence_.command(tsuite_command(words)));
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome;
  }
  Json report(Words words, const std::string& duration = "1") const {
    return trace(append(words, {"--format", "json"}), duration).json();
  }
  /// What it has printed after this word.
  std::string told(const std::string& word) const {
    process_.await(word + " ");
    const std::string out = process_.out();
    const std::size_t at = out.find(word + " ") + word.size() + 1;
    return out.substr(at, out.find('\n', at) - at);
  }
  const Process& process() const { return process_; }

 private:
  Precedence precedence_;
  TempDir folder_;
  Process process_;
};

std::string folded(const Json& stack) {
  Words names;
  for (const Json& name : stack.items()) names.push_back(name.text());
  return join(names, ";");
}

/// How many goroutines the report has waiting there, on average.
double waiting(const Json& report, const std::string& site, const std::string& reason,
               const std::string& address = "") {
  double sum = 0;
  for (const Json& task : report["tasks"].items()) {
    if (task["site"].text() == site && task["reason"].text() == reason &&
        (address.empty() || task["address"].dump() == Json(address).dump()))
      sum += task["mean_waiting"].number();
  }
  return sum;
}

/// Of the weights in folded text, the share of the lines that have `part`.
double share_with(const std::string& text, const std::string& part) {
  double all = 0;
  double found = 0;
  for (const std::string_view line : split(text, '\n')) {
    const double weight = std::stod(std::string(line.substr(line.rfind(' '))));
    all += weight;
    found += contains(line, part) ? weight : 0;
  }
  return found / all;
}

TEST_CASE("Go: a self-timed lock wait is found under each function", "[go]") {
  if (!can_run_go()) return;
  const auto [flags, idle] = GENERATE(table<Words, std::string>({{stripped, "0"}, {Words(), "100000"}}));
  const Program program({built("goroutines", flags), "mutex", idle});
  // Among so many others, the waiters are sampled far less often.
  const Json report = program.report({"lock", "report"}, idle == "0" ? "4" : "10");
  program.process().signal(SIGTERM);
  const Json lock = report["locks"].items().at(0);
  CAPTURE(idle, lock.dump());
  CHECK(lock["name"].text() == (flags.empty() ? "main.ledger" : "sync.Mutex in main.checkOut"));
  CHECK(lock["estimated"].boolean());
  CHECK(lock["contended"].is_null());
  CHECK(lock["holders"].items().empty());
  for (const std::string function : {"main.checkOut", "main.refund"}) {
    double time = 0;
    for (const Json& waiter : lock["waiters"].items())
      time += waiter["caller"].text() == function ? waiter["ns"].number() : 0;
    CHECK(time / report["trace"]["duration_ns"].number() ==
          Approx(std::stod(program.told(function))).epsilon(0.15));
  }
  CHECK(waiting(report, "main.work", "chan-receive") == Approx(std::stod(idle)).epsilon(0.02));
}

TEST_CASE("Go: each kind of wait has its function and its object", "[go]") {
  if (!can_run_go()) return;
  const Words flags =
      GENERATE(Words(stripped), Words{"-buildmode=pie", "-ldflags=-s -w"}, Words{"-gcflags=-N -l"});
  const Program program({built("goroutines", flags), "every"});
  const Json report = program.report({"why"}, "500ms");
  CAPTURE(flags, report["tasks"].dump(), report["findings"].dump());
  const auto about = [](double count) { return Approx(count).epsilon(0.1); };
  CHECK(waiting(report, "main.checkOut", "mutex", program.told("ledger")) == about(3));
  CHECK(waiting(report, "main.reindex", "write-lock", program.told("index")) == about(2));
  CHECK(waiting(report, "main.search", "read-lock", program.told("index")) == about(4));
  CHECK(waiting(report, "main.collect", "wait-group", program.told("batch")) == about(1));
  CHECK(waiting(report, "main.submit", "chan-send", program.told("full")) == about(5));
  CHECK(waiting(report, "main.work", "chan-receive", program.told("empty")) == about(6));
  CHECK(waiting(report, "main.choose", "select") == about(1));
  CHECK(waiting(report, "main.awaitTurn", "condition") == about(1));
  CHECK(waiting(report, "main.listen", "network") == about(1));
  CHECK(waiting(report, "main.report", "network") == about(1));
  CHECK(waiting(report, "main.report", "mutex") == about(2));
  // Senders that never move have leaked, and hold nobody up.
  const std::vector<Json> findings = own_findings(report);
  CHECK(findings.size() == 3);
  for (const Json& finding : findings) CHECK(contains(finding["summary"].text(), "none was seen to get it"));
}

TEST_CASE("Go: a hold-up of goroutines is an estimated finding with no culprit", "[go]") {
  if (!can_run_go()) return;
  const auto [name, mode, kind, function] =
      GENERATE(table<std::string, std::string, std::string, std::string>(
          {{"goroutines", "mutex", "lock", "main.checkOut"},
           {"goroutines", "channel", "slow-peer", "main.submit"},
           {"goroutines", "fsync", "lock", "main.commit"},
           {"go_server", "backend", "slow-peer", "main.fetchPrice"},
           {"go_server", "pool", "pool", "main.loadCart"}}));
  const Json report = Program({built(name, stripped), mode}).report({"why"});
  CAPTURE(mode, report["findings"].dump());
  const Json finding = own_findings(report).at(0);
  CHECK(finding["kind"].text() == kind);
  CHECK(contains(finding["summary"].text(), " in " + function));
  CHECK(contains(folded(finding["stack"]), function));
  CHECK(finding["estimated"].boolean());
  CHECK(finding["culprit"].is_null());
  for (const Json& thread : report["threads"].items()) {
    CHECK(thread["wall_ns"].integer() <= report["trace"]["duration_ns"].integer());
    for (const Json& wait : thread["waits"].items()) {
      if (wait["reason"].text() == "disk" && contains(wait["stack"].dump(), "fsync"))
        CHECK(wait["site"].text() == "main.commit");
    }
  }
}

TEST_CASE("Go: an idle server has no finding and no contention", "[go]") {
  if (!can_run_go()) return;
  const Program program({built("go_server", stripped), "idle"});
  const Json report = program.report({"why"}, "2");
  CAPTURE(report["findings"].dump(), report["tasks"].dump());
  CHECK(own_findings(report).empty());
  CHECK(waiting(report, "net/http.(*conn).serve", "network") >= 0.9);
  std::int64_t contention = 0;
  for (const Json& lock : program.report({"lock", "report"})["locks"].items())
    contention +=
        lock["runtime"].is_null() && lock["kind"].text() != "futex" ? 0 : lock["wait_total_ns"].integer();
  CHECK(contention < (50_ms).count());
}

TEST_CASE("Go: a recording of a stripped program has its inlined calls and lines", "[go]") {
  if (!can_run_go()) return;
  const TempDir folder;
  Program({built("goroutines", stripped), "mutex"}).trace({"record", "-o", folder.file("trace")});
  const std::string source = read_file(source_file("tests/workloads/runtimes/goroutines.go")).value();
  const std::string before = source.substr(0, source.find("// the line that waits"));
  const std::string line = std::to_string(std::ranges::count(before, '\n') + 1);
  const std::string stacks = run_tsuite({"offcpu", "--lines", "-i", folder.file("trace")}).out;
  CAPTURE(stacks);
  CHECK(contains(stacks, ";main.checkOut goroutines.go:" + line + ";sync.(*Mutex).Lock mutex.go:"));
  CHECK(contains(stacks, " [goroutines];runtime.goexit "));
  CHECK(contains(stacks, ";runtime.sysmon proc.go:"));
  CHECK_FALSE(contains(stacks, "[goroutines];[truncated]"));
}

TEST_CASE("Go: a profile crosses from the system stack to the goroutine's", "[go]") {
  if (!can_run_go()) return;
  const std::string mode = GENERATE("dwarf", "fp");
  const Program program({built("goroutines", stripped), "clock"});
  const std::string stacks = program.trace({"cpu", "report", "--call-graph", mode, "--format", "folded"}).out;
  CAPTURE(mode, stacks);
  CHECK(share_with(stacks, ";main.watchClock;time.Since") > 0.7);
}

TEST_CASE("Go: C code has the goroutine that called it below it", "[go]") {
  if (!can_run_go()) return;
  const Words flags = GENERATE(Words{}, Words{"-buildmode=pie", "-ldflags=-s -w"});
  const Program program({built("go_calls_c", flags)});
  const std::string waits = program.trace({"offcpu"}).out;
  const std::string work = program.trace({"cpu", "report", "-F", "1999", "--format", "folded"}).out;
  CAPTURE(flags, waits, work);
  CHECK(share_with(waits, ";main.napInC;main._Cfunc_nap;runtime.cgocall;runtime.asmcgocall;") >
        0.7 * share_with(waits, "clock_nanosleep"));
  CHECK(share_with(work, ";main.spinInC;main._Cfunc_spin;") > 0.7);
}

TEST_CASE("Go: a program in a container is read from the host", "[go]") {
  if (!can_run_go() || !have_program("unshare")) return;
  const Program program({"unshare", "-pmf", "--kill-child", built("goroutines", stripped), "mutex"});
  CHECK(waiting(program.report({"offcpu"}), "main.checkOut", "mutex") > 5);
}

TEST_CASE("Go: perf's file of a stripped program gets names", "[go]") {
  if (!can_run_go() || !have_program("perf")) return;
  const TempDir folder;
  const Program program({built("goroutines", stripped), "clock"});
  REQUIRE(run({"perf", "record", "-N", "-e", "cpu-clock", "-g", "-o", folder.file("perf.data"), "-p",
               std::to_string(program.process().pid()), "--", "sleep", "1"})
              .status == 0);
  const Outcome outcome =
      run_tsuite({"cpu", "report", "--format", "folded", "--symfs", "/", "-i", folder.file("perf.data")});
  CAPTURE(outcome.out, outcome.err);
  CHECK(share_with(outcome.out, ";main.watchClock;time.Since") > 0.7);
}

TEST_CASE("Go: why says so when goroutines were not sampled", "[go]") {
  if (!can_run_go()) return;
  const Outcome outcome =
      run_tsuite({"why", "--call-graph", "fp", "--", "timeout", "1", built("goroutines", stripped), "mutex"});
  CAPTURE(outcome.out, outcome.err);
  CHECK(contains(outcome.err, "no samples of its goroutines"));
}

TEST_CASE("Go: a release that is not known gives one warning, and no goroutines", "[go]") {
  if (!can_run_go()) return;
  std::string bytes = read_file(built("goroutines", stripped)).value();
  const std::size_t version = bytes.find("go1.", bytes.find("\xff Go buildinf:"));
  const TempDir folder;
  const std::string copy = folder.write("future", bytes.replace(version, 6, "go1.99"));
  REQUIRE(run({"chmod", "+x", copy}).status == 0);
  const Outcome outcome = Program({copy, "mutex"}).trace({"why", "--format", "json"});
  CAPTURE(outcome.err);
  CHECK(outcome.json()["tasks"].items().empty());
  CHECK(contains(outcome.out, "runtime.sysmon"));
  CHECK(contains(outcome.err, "future was built by go1.99"));
  CHECK(outcome.err.find("goroutines") == outcome.err.rfind("goroutines"));
}

}  // namespace
}  // namespace tsuite::test
