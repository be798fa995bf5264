// A real JVM, with no flags for tsuite's sake: that of TSUITE_JAVA_HOME, or else the one on PATH.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <regex>

#include "common/base/strings.hpp"
#include "tests/live/why/findings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

const char* java_home() { return std::getenv("TSUITE_JAVA_HOME"); }  // NOLINT(concurrency-mt-unsafe)

std::string tool(const std::string& name) {
  return java_home() != nullptr ? std::string(java_home()) + "/bin/" + name : name;
}

bool have_java() {
#if defined(__x86_64__)
  return can_trace() && !emulated() && (java_home() != nullptr || have_program("javac"));
#else
  skip("HotSpot is read only on x86-64");
  return false;
#endif
}

int java_version() {
  static const int version = std::stoi(run({tool("javac"), "-version"}).out.substr(sizeof "javac"));
  return version;
}

std::string source() { return source_file("tests/workloads/runtimes/Shop.java"); }

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Words shop(const std::string& mode, const std::string& flags = "") {
  static const TempDir classes;
  static const Outcome compiled =
      run({tool("javac"), "-J-XX:TieredStopAtLevel=1", "-d", classes.path(), source()});
  REQUIRE(compiled.err.empty());
  Words words{tool("java"), "-cp", classes.path()};
  const std::string rest = flags + " com.example.Shop " + mode;
  for (const std::string_view word : split(rest, ' ')) words.emplace_back(word);
  return words;
}

constexpr const char* interpreted = "-Xint";
/// The optimising compiler at the first call, which inlines what it can.
constexpr const char* compiled =
    "-Xcomp -XX:-TieredCompilation -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,com.example.*::* "
    "-XX:CompileCommand=compileonly,java.util.concurrent.locks.*::*";

struct Traced {
  std::string report;
  std::string out;  // the workload's

  Json json() const { return Json::parse(report); }
  double number(std::size_t index) const { return std::stod(std::string(split(out, ' ').at(index))); }
};

Traced trace(const Words& command, const Words& workload, const std::string& file = "report.json") {
  const TempDir folder;
  const Outcome outcome =
      run(Precedence().command(tsuite_command(command + Words{"-o", folder.file(file), "--"} + workload)));
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return {read_file(folder.file(file)).value(), outcome.out};
}

/// A workload that is under way before any trace begins.
class Running {
 public:
  explicit Running(const Words& words) : process_(precedence_.command(words)) { process_.await("ready"); }

  std::string pid() const { return std::to_string(process_.pid()); }
  Outcome trace(const Words& command, const std::string& pid) const {
    return run(precedence_.command(tsuite_command(command + Words{"-p", pid, "-d", "1.5"})));
  }
  Outcome trace(const Words& command) const { return trace(command, pid()); }
  Json why() const { return trace({"why", "--format", "json"}).json(); }

 private:
  Precedence precedence_;
  Process process_;
};

/// "handleRequest;checkOut": the workload's own methods in a stack.
std::string methods(const Json& stack) {
  constexpr std::string_view prefix = "com.example.Shop.";
  Words names;
  for (const Json& frame : stack.items()) {
    if (frame.text().starts_with(prefix) && !contains(frame.text(), "lambda$"))
      names.push_back(frame.text().substr(prefix.size()));
  }
  return join(names, ";");
}

/// The weight of the folded stacks in which a pattern is found.
double weight(const std::string& folded, const std::string& pattern) {
  const std::regex wanted(pattern);
  double sum = 0;
  for (const std::string_view line : split(folded, '\n')) {
    if (std::regex_search(line.begin(), line.end(), wanted))
      sum += std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return sum;
}

Json thread_named(const Json& report, const std::string& name) {
  for (const Json& thread : report["threads"].items()) {
    if (thread["comm"].text() == name) return thread;
  }
  FAIL("no thread is named " << name);
  return {};
}

struct LockCase {
  std::string mode;
  std::string flags;
  std::string name;
  std::string kind;
};

TEST_CASE("A Java lock has its class, the wait that its threads timed, and its holder", "[java]") {
  if (!have_java()) return;
  const std::string in_check_out = " in com.example.Shop.checkOut";
  const LockCase lock =
      GENERATE_COPY(LockCase{"monitor", interpreted, "monitor of com.example.Shop$Inventory", "monitor"},
                    LockCase{"monitor", compiled, "monitor of com.example.Shop$Inventory", "monitor"},
                    LockCase{"reentrant", compiled, "ReentrantLock" + in_check_out, "user-mutex"},
                    LockCase{"read", "", "ReentrantReadWriteLock" + in_check_out, "user-rwlock"},
                    LockCase{"write", "", "ReentrantReadWriteLock" + in_check_out, "user-rwlock"});
  CAPTURE(lock.mode, lock.flags);
  const Traced traced = trace({"lock", "report"}, shop(lock.mode, lock.flags));
  const Json row = traced.json()["locks"].items().at(0);
  INFO(row.dump());
  CHECK(row["name"].text() == lock.name);
  CHECK(row["kind"].text() == lock.kind);
  CHECK(row["wait_total_ns"].number() == Approx(traced.number(0)).epsilon(0.05));
  // One of a monitor's waiters wakes three times in each wait, to look at it again.
  if (lock.kind == "monitor") CHECK(row["contended"].number() == Approx(traced.number(1)).epsilon(0.3));
  CHECK(methods(row["waiters"].items().at(0)["stack"]) == "handleRequest;checkOut");
  const Json holder = row["holders"].items().at(0);
  CHECK(methods(holder["stack"]) == "main;contend;reloadPrices");
  CHECK(holder["ns"].number() > 0.8 * traced.number(0));
}

TEST_CASE("A recording says what the holder of a Java lock was doing, and at which line", "[java]") {
  if (!have_java()) return;
  const auto [mode, flags, mark] =
      GENERATE(table<std::string, std::string, std::string>({{"monitor", compiled, "the monitor's line"},
                                                             {"monitor", interpreted, "the monitor's line"},
                                                             {"reentrant", interpreted, "the lock's line"}}));
  CAPTURE(mode);
  const TempDir folder;
  const Traced traced = trace({"record"}, shop(mode, flags), "trace");
  const std::string recording = folder.write("trace", traced.report);
  const Json finding = own_findings(run_tsuite({"why", "-i", recording, "--format", "json"}).json()).at(0);
  INFO(finding.dump());
  CHECK(finding["kind"].text() == "lock");
  CHECK(finding["victims"].items().at(0)["comm"].text().starts_with("http-request-handler-"));
  CHECK(finding["culprit"]["comm"].text() == "main");
  CHECK(finding["culprit"]["doing"].text() == "sleep");
  CHECK(methods(finding["culprit"]["stack"]) == "main;contend;reloadPrices");
  CHECK(finding["culprit"]["ns"].number() > 0.8 * traced.number(0));

  const std::string text = read_file(source()).value();
  const auto line = std::ranges::count(text.substr(0, text.find(mark)), '\n') + 1;
  const std::string folded = run_tsuite({"offcpu", "-i", recording, "--lines"}).out;
  CHECK(weight(folded, "checkOut[^;]*Shop.java:" + std::to_string(line) + "\\b") * 1000 ==
        Approx(traced.number(0)).epsilon(0.05));
}

TEST_CASE("An idle JVM has no finding, and its sleepers have their names and stacks", "[java]") {
  if (!have_java()) return;
  const Running jvm(shop("idle"));
  const Json report = jvm.why();
  for (const Json& finding : own_findings(report)) FAIL_CHECK(finding.dump());
  const auto check = [&](const std::string& thread, const std::string& reason, const std::string& stack) {
    Json wait = thread_named(report, thread)["waits"].items().at(0);
    INFO(wait.dump());
    CHECK(wait["reason"].text() == reason);
    CHECK(contains(wait["stack"].dump(), stack));
    CHECK(wait["stack"].items().at(0).text() != "[truncated]");
    return wait;
  };
  check("main", "sleep", "com.example.Shop.stayOpen");
  check("order-taker", "condition", "java.util.concurrent.LinkedBlockingQueue.take");
  check("storeman-é€", "condition", "com.example.Shop.awaitDelivery");
  check("doorman", "poll", "sun.nio.ch.SelectorImpl.select");
  check("pool-1-thread-1", "condition", "java.util.concurrent.ThreadPoolExecutor.getTask");
  const std::vector<Json> deep = check("diver", "sleep", "java.lang.Thread.run")["stack"].items();
  CHECK(std::ranges::count(deep, "com.example.Shop.descend", &Json::text) == 401);
}

TEST_CASE("An exhausted executor is a pool", "[java]") {
  if (!have_java()) return;
  const Json finding = own_findings(Running(shop("pool")).why()).at(0);
  INFO(finding.dump());
  CHECK(finding["kind"].text() == "pool");
  CHECK(contains(finding["summary"].text(), "in com.example.Shop.askDatabase"));
  CHECK(finding["culprit"]["comm"].text().starts_with("pool-1-thread-"));
  CHECK(methods(finding["culprit"]["stack"]) == "slowQuery");
}

using Holders = std::map<std::string, std::string>;  // by waiter

Holders cycle_of(const Json& report) {
  const Json finding = own_findings(report).at(0);
  INFO(finding.dump());
  REQUIRE(finding["kind"].text() == "deadlock");
  std::map<std::int64_t, std::string> names;
  for (const Json& step : finding["cycle"].items()) names[step["tid"].integer()] = step["comm"].text();
  Holders holders;
  for (const Json& step : finding["cycle"].items())
    holders[step["comm"].text()] = names[step["holder_tid"].integer()];
  return holders;
}

TEST_CASE("A Java deadlock is the one that jstack finds", "[java]") {
  if (!have_java()) return;
  const std::string flags =
      GENERATE("", "-XX:-UseCompressedOops -XX:+IgnoreUnrecognizedVMOptions -XX:+UseCompactObjectHeaders",
               "-XX:+UnlockExperimentalVMOptions -XX:+UseZGC -Xmx64m");
  CAPTURE(flags);
  const Running jvm(shop("deadlock", flags));
  const Holders found = cycle_of(jvm.why());
  const std::string dump = run({tool("jstack"), jvm.pid()}).out;
  const std::regex step("\"([a-z-]+)\":\\s+waiting [^\"]+held by \"([a-z-]+)\"");
  Holders expected;
  for (std::sregex_iterator match(dump.begin(), dump.end(), step); match != std::sregex_iterator(); ++match)
    expected[(*match)[1]] = (*match)[2];
  CHECK(expected.size() == 3);
  CHECK(found == expected);
}

TEST_CASE("A JVM in a container is read too", "[java]") {
  if (!have_java() || !have_program("unshare")) return;
  const Running container(Words{"unshare", "-pmf", "--kill-child", "--mount-proc"} +
                          shop("deadlock", "-XX:+PerfDisableSharedMem"));
  const std::string children = "/proc/" + container.pid() + "/task/" + container.pid() + "/children";
  const std::string jvm(trim(read_file(children).value()));
  CHECK(cycle_of(container.trace({"why", "--format", "json"}, jvm).json()) ==
        Holders{{"restocking-the-shelves", "counting-the-takings"},
                {"counting-the-takings", "changing-the-prices"},
                {"changing-the-prices", "restocking-the-shelves"}});
}

/// The last number of each line that tells of a pause.
std::vector<double> logged_times(const std::string& log, const char* pattern, Nanos unit) {
  const std::regex line(pattern);
  std::vector<double> times;
  for (std::sregex_iterator match(log.begin(), log.end(), line); match != std::sregex_iterator(); ++match)
    times.push_back(std::stod((*match)[1]) * static_cast<double>(unit.count()));
  return times;
}

/// The collector's own pauses, or those with the time that it took to stop the threads.
std::vector<double> logged_pauses(const std::string& log, bool with_stopping) {
  if (!with_stopping) return logged_times(log, "Pause .* ([0-9.]+)ms", 1_ms);
  return java_version() == 11 ? logged_times(log, "were stopped: ([0-9.]+) seconds", 1_s)
                              : logged_times(log, "Total: ([0-9]+) ns", 1_ns);
}

TEST_CASE("A collector's pauses are a finding that agrees with its log", "[java]") {
  if (!have_java()) return;
  const std::string flags = GENERATE("-XX:+UseG1GC", "-XX:+UseParallelGC -XX:+PerfDisableSharedMem",
                                     "-XX:+UseSerialGC -XX:-UsePerfData");
  const Traced traced = trace({"why"}, shop("collect", flags + " -Xmx100m -Xlog:gc,safepoint"));
  const bool counted = !contains(flags, "-UsePerfData");
  const std::vector<double> pauses = logged_pauses(traced.out, !counted);
  double logged = 0;
  for (const double pause : pauses) logged += pause;
  const Json finding = own_findings(traced.json()).at(0);
  CAPTURE(flags, finding.dump());
  REQUIRE(finding["kind"].text() == "gc");
  CHECK(contains(finding["advice"].text(), "set off in com.example.Shop.fillCache"));
  CHECK(contains(finding["victims"].dump(), "http-request-handler-"));
  // Of the JVM's own threads, only a compiler at work is stopped too.
  for (const Json& victim : finding["victims"].items())
    CHECK(contains(victim["comm"].text(), "Thread") == contains(victim["comm"].text(), "CompilerThread"));
  CHECK(finding["estimated"].boolean() != counted);
  CHECK(finding["pauses"][counted ? "collecting_ns" : "stopped_ns"].number() == Approx(logged).epsilon(0.1));
  if (counted) CHECK(finding["pauses"]["collections"].number() == Approx(pauses.size()).epsilon(0.1));
}

TEST_CASE("Java's shares of the CPU are those that JFR finds", "[java]") {
  if (!have_java()) return;
  const TempDir folder;
  const std::string settings = folder.write("samples.jfc", R"(<configuration version="2.0">
    <event name="jdk.ExecutionSample"><setting name="enabled">true</setting><setting name="period">1 ms</setting></event>
    </configuration>)");
  const std::string flight = folder.file("flight.jfr");
  const std::string folded =
      trace({"cpu", "report", "-F", "997"},
            shop("compute 120000", "-XX:StartFlightRecording=settings=" + settings + ",filename=" + flight),
            "report.folded")
          .report;
  const std::string printed = run({tool("jfr"), "print", "--events", "jdk.ExecutionSample", flight}).out;
  const auto sampled = [&](const std::string& method) {
    return static_cast<double>(std::ranges::count_if(
        split(printed, '\n'), [&](std::string_view line) { return contains(line, "Shop." + method + "("); }));
  };
  const double theirs = sampled("price") + sampled("tax") + sampled("wrap");
  const double ours = weight(folded, "Shop.compute;com.example.Shop.(price|tax|wrap)");
  for (const std::string method : {"price", "tax", "wrap"}) {
    CAPTURE(method, theirs);
    const double share = weight(folded, "Shop.compute;com.example.Shop." + method) / ours;
    // JFR samples seldom on a busy machine, and its own error is then the larger.
    CHECK(share == Approx(sampled(method) / theirs).margin(std::max(0.03, 2 / std::sqrt(theirs))));
  }
}

TEST_CASE("Samples in Java's prologues, epilogues and stubs keep their callers", "[java]") {
  if (!have_java()) return;
  const std::string flags =
      GENERATE(as<std::string>(), "", "-XX:TieredStopAtLevel=1", "-XX:+PreserveFramePointer", interpreted);
  const std::string folded =
      Running(shop("calls", flags)).trace({"cpu", "report", "-F", "1999", "--format", "folded"}).out;
  CAPTURE(flags);
  const double all = weight(folded, "^caller;");
  CHECK(weight(folded, R"(^caller;.*Thread.run[^;]*;[^;]*Shop.lambda\$start)") > 0.98 * all);
  CHECK(weight(folded, R"(Shop.lambda\$start[^;]*;[^;]*Shop.lambda\$calls[^;]*;[^;]*Shop.dispatch)") >
        0.9 * all);
  // No step is called by anything but dispatch.
  CHECK(weight(folded, R"(Shop.lambda\$calls[^;]*;[^;]*Shop.lambda)") == 0);
}

TEST_CASE("Code and classes that are freed leave their names to nobody", "[java]") {
  if (!have_java()) return;
  const std::string folded = Running(shop("unload", "-Xmx32m -XX:+UseSerialGC -XX:ReservedCodeCacheSize=4m"))
                                 .trace({"cpu", "report", "-F", "1999", "--format", "folded"})
                                 .out;
  const double right =
      weight(folded, R"(evenOffer;[^;]*Offer\d+[02468]\.run|oddOffer;[^;]*Offer\d+[13579]\.run)");
  CHECK(right > 0.9 * weight(folded, "(even|odd)Offer;"));
  CHECK(weight(folded, R"(evenOffer;.*Offer\d+[13579]\.|oddOffer;.*Offer\d+[02468]\.)") == 0);
  CHECK(weight(folded, R"(Offer(\d{4})\.run;[^;]*Offer(?!\1))") == 0);
}

TEST_CASE("Java waits too many to unwind are shared out among their sites", "[java]") {
  if (!have_java()) return;
  const Traced traced = trace({"offcpu"}, shop("hurry"), "report.folded");
  const double long_pauses = weight(traced.report, "Shop.longPause");
  const double all = long_pauses + weight(traced.report, "Shop.shortPause");
  CHECK(all * 1000 > 0.7 * (traced.number(0) + traced.number(1)));
  CHECK(long_pauses / all == Approx(traced.number(1) / (traced.number(0) + traced.number(1))).margin(0.1));
}

TEST_CASE("Virtual threads are said to be invisible", "[java]") {
  if (!have_java() || java_version() < 21) return;
  CHECK(contains(Running(shop("virtual")).why()["trace"].dump(), "virtual threads"));
}

}  // namespace
}  // namespace tsuite::test
