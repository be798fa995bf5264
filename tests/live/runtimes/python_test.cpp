// A real CPython, against programs that time themselves. TSUITE_PYTHON names another than Debian's.
#include <algorithm>
#include <cstdlib>
#include <map>

#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "tests/live/why/findings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

std::string python() {
  const char* chosen = std::getenv("TSUITE_PYTHON");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return chosen != nullptr ? chosen : "/usr/bin/python3";
}

bool can_run_python() { return can_trace() && !emulated() && have_program("python3"); }

std::string shop_file() { return source_file("tests/workloads/runtimes/shop.py"); }

Words scene(const std::string& name, const std::string& seconds) {
  return {python(), shop_file(), name, seconds};
}

/// A scene that tsuite starts.
struct Trial {
  Trial(Words words, const Words& command, Words wrapper = {}) {
    words.emplace_back("--");
    words.insert(words.end(), command.begin(), command.end());
    outcome = run(append(wrapper, tsuite_command(words)));
    for (const std::string_view line : split(outcome.err, '\n')) {
      const std::vector<std::string_view> parts = split(line, ' ');
      if (parts.size() == 3 && parts[0] == "truth")
        truth[std::string(parts[1])] = std::stod(std::string(parts[2]));
    }
  }

  Outcome outcome;
  std::map<std::string, double> truth;
};

/// The JSON report on a scene that is under way.
Json attach(Words words, const Words& command, const std::string& seconds) {
  const Process subject(command);
  subject.await("ready");
  sleep_for(300_ms);
  words.insert(words.end(), {"--format", "json", "-p", std::to_string(subject.pid()), "-d", seconds});
  return run_tsuite(words).json();
}

bool passes_through(const Json& entry, std::string_view function) {
  return std::ranges::any_of(entry["stack"].items(),
                             [&](const Json& name) { return name.text() == function; });
}

double time_under(const Json& entries, std::string_view function) {
  double sum = 0;
  for (const Json& entry : entries.items()) sum += passes_through(entry, function) ? entry["ns"].number() : 0;
  return sum;
}

/// In nanoseconds, from folded stacks.
double time_under(std::string_view folded, const std::string& function) {
  double sum = 0;
  for (const std::string_view line : split(folded, '\n')) {
    if (contains(line, ";" + function + ";"))
      sum += 1000 * std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return sum;
}

Json busiest_lock(const Json& report) {
  for (const Json& lock : report["locks"].items()) {
    if (lock["name"].text().starts_with("Python lock")) return lock;
  }
  throw std::runtime_error("there is no Python lock in " + report.dump());
}

void check_shop(const Json& report, const Trial& trial) {
  const Json lock = busiest_lock(report);
  INFO(lock.dump());
  for (const std::string site : {"Shop.check_out", "Shop.refund"}) {
    CHECK(time_under(lock["waiters"], site) > 0.95 * trial.truth.at(site + ":held"));
    CHECK(time_under(lock["waiters"], site) < 1.05 * trial.truth.at(site));
  }
  CHECK(time_under(lock["holders"], "Shop.restock") > 0.9 * lock["wait_total_ns"].number());
}

TEST_CASE("two Python methods that wait under one native stack each get their own time", "[python]") {
  if (!can_run_python()) return;
  const std::string name = GENERATE("lock", "rlock", "fork");
  const Trial trial({"lock", "report", "--format", "json"}, scene(name, "2"));
  CAPTURE(name, trial.outcome.err);
  check_shop(trial.outcome.json(), trial);
}

TEST_CASE("Python frames are read from a container", "[python]") {
  if (!can_run_python() || !have_program("unshare")) return;
  if (run({"unshare", "-pmf", "--mount-proc", "true"}).status != 0) return skip("cannot make a container");
  Words command = scene("lock", "2");
  command.insert(command.begin(), {"unshare", "-pmf", "--mount-proc"});
  const Trial trial({"lock", "report", "--format", "json"}, command);
  check_shop(trial.outcome.json(), trial);
  CHECK(contains(trial.outcome.out, "the clerk at the till"));
}

TEST_CASE("Python frames are read by a tracer whose clock is shifted", "[python]") {
  if (!can_run_python() || !have_program("unshare")) return;
  const Words shifted = {"unshare", "--time", "--fork", "--monotonic", "-5"};
  Words command = shifted;
  if (run(append(command, {"true"})).status != 0) return skip("cannot make a time namespace");
  const Trial trial({"lock", "report", "--format", "json"}, scene("lock", "2"), shifted);
  check_shop(trial.outcome.json(), trial);
}

TEST_CASE("a recording keeps Python's functions, lines and thread names", "[python]") {
  if (!can_run_python()) return;
  const TempDir folder;
  const std::string file = folder.file("shop.data");
  const Trial trial({"record", "-o", file}, scene("lock", "2"));
  check_shop(run_tsuite({"lock", "report", "-i", file, "--format", "json"}).json(), trial);

  const std::string source = read_file(shop_file()).value_or("");
  const auto line = 1 + std::ranges::count(source.substr(0, source.find("# where check_out waits")), '\n');
  const Outcome lines = run_tsuite({"offcpu", "-i", file, "--lines"});
  CAPTURE(lines.out, lines.err);
  CHECK(contains(lines.out, "the clerk at the till;"));
  CHECK(contains(lines.out, "shop.py:" + std::to_string(line)));
}

TEST_CASE("why blames a Python lock on what its holder was doing", "[python]") {
  if (!can_run_python()) return;
  const Json report = attach({"why"}, scene("lock", "60"), "1.5");
  const std::vector<Json> findings = own_findings(report);
  INFO(report["findings"].dump());
  const auto lock =
      std::ranges::find_if(findings, [](const Json& one) { return one["kind"].text() == "lock"; });
  REQUIRE(lock != findings.end());
  CHECK((passes_through(*lock, "Shop.check_out") || passes_through(*lock, "Shop.refund")));
  CHECK((*lock)["victims"].items().at(0)["comm"].text() == "the clerk at the till");
  CHECK((*lock)["culprit"]["comm"].text() == "stocker");
  CHECK((*lock)["culprit"]["doing"].text() == "sleep");
  CHECK(contains((*lock)["summary"].text(), "sleeping in Shop.restock"));
}

TEST_CASE("waits too short to be read are shared out among Python functions by their lengths", "[python]") {
  if (!can_run_python()) return;
  const Trial trial({"offcpu"}, scene("brief", "3"));
  CAPTURE(trial.outcome.out, trial.outcome.err);
  for (const auto& [function, time] : trial.truth)
    CHECK(time_under(trial.outcome.out, function) == Approx(time).epsilon(0.25));
  CHECK(trial.truth.size() == 2);
  CHECK(contains(trial.outcome.err, "estimated"));
}

TEST_CASE("Python's queues, events, conditions and joins are idle", "[python]") {
  if (!can_run_python()) return;
  const Json report = attach({"why"}, scene("idle", "60"), "1.5");
  INFO(report["findings"].dump());
  // On a crowded machine, the GIL's holder really is kept off the CPU now and then.
  for (const Json& finding : own_findings(report)) {
    CHECK(finding["kind"].text() == "gil");
    if (!finding["culprit"].is_null()) CHECK(finding["culprit"]["doing"].text() == "runnable");
  }
  int idlers = 0;
  for (const Json& thread : report["threads"].items()) {
    const std::string name = thread["comm"].text();
    if (!name.starts_with("on_") && !name.starts_with("pool_")) continue;
    ++idlers;
    const Json wait = thread["waits"].items().at(0);
    INFO(wait.dump());
    CHECK(wait["reason"].text() == "condition");
    CHECK(contains(wait["stack"].dump(), name.starts_with("on_") ? name : "_worker"));
  }
  CHECK(idlers >= 8);
  const Json locks = attach({"lock", "report"}, scene("idle", "60"), "1");
  for (const Json& lock : locks["locks"].items()) {
    INFO(lock.dump());
    if (lock["name"].text().starts_with("Python")) CHECK(lock["wait_total_ns"].number() < 50e6);
  }
}

Json gil_finding(const Json& report) {
  for (const Json& finding : report["findings"].items()) {
    if (finding["kind"].text() == "gil") return finding;
  }
  throw std::runtime_error("there is no gil among " + report["findings"].dump());
}

TEST_CASE("the GIL is a finding that names what its holder was running", "[python]") {
  if (!can_run_python()) return;
  const Json finding = gil_finding(attach({"why"}, scene("gil", "60"), "2"));
  INFO(finding.dump());
  CHECK(finding["victims"].items().at(0)["comm"].text() == "answerer");
  CHECK(finding["culprit"]["comm"].text() == "cruncher");
  CHECK(contains(finding["summary"].text(), "% in crunch_numbers"));
}

TEST_CASE("a thread's tries for the GIL are one wait", "[python]") {
  if (!can_run_python()) return;
  const TempDir folder;
  const std::string file = folder.file("hog.data");
  const Trial trial({"record", "-o", file}, scene("hog", "0"));
  // The waiter may be part of the way through a sleep of 10 ms, and then waits for a CPU too.
  const auto whole = Approx(trial.truth.at("hog")).epsilon(0.1).margin(30e6);
  const Json report = run_tsuite({"why", "-i", file, "--format", "json"}).json();
  const std::vector<Json> stalls = report["stalls"].items();
  INFO(report["stalls"].dump());
  const auto stall =
      std::ranges::find_if(stalls, [](const Json& one) { return one["kind"].text() == "gil"; });
  REQUIRE(stall != stalls.end());
  CHECK((*stall)["ns"].number() == whole);
  const Json lock =
      run_tsuite({"lock", "report", "-i", file, "--format", "json"}).json()["locks"].items().at(0);
  CHECK(lock["name"].text() == "CPython GIL");
  // A switch that the kernel did not trace cuts a wait in two.
  CHECK(lock[lock["open_ended"].integer() == 0 ? "wait_max_ns" : "wait_total_ns"].number() == whole);
}

TEST_CASE("a profile gives Python functions their shares of the CPU", "[python]") {
  if (!can_run_python()) return;
  const Trial trial({"cpu", "report", "--format", "json"}, scene("compute", "4"));
  const Json report = trial.outcome.json();
  std::map<std::string, double> found;
  double all_found = 0;
  double all_true = 0;
  for (const Json& function : report["functions"].items()) {
    const std::string name = function["name"].text();
    if (!trial.truth.contains(name) || function["module"].text() != "[python]") continue;
    all_found += found[name] = function["children_ns"].number();
    all_true += trial.truth.at(name);
  }
  REQUIRE(found.size() == 3);
  // On a crowded machine, a few hundred readings are all that there are.
  for (const auto& [name, time] : found)
    CHECK(time / all_found == Approx(trial.truth.at(name) / all_true).margin(0.12));
}

TEST_CASE("Python threads that each hold the other's RLock are a deadlock", "[python]") {
  if (!can_run_python()) return;
  const Json report = attach({"why"}, scene("deadlock", "60"), "0.5");
  const std::vector<Json> findings = own_findings(report);
  INFO(report["findings"].dump());
  REQUIRE(findings.size() == 1);
  CHECK(findings[0]["kind"].text() == "deadlock");
  CHECK(findings[0]["cycle"].items().size() == 2);
  CHECK(contains(findings[0]["summary"].text(), "transfer"));
}

TEST_CASE("a report on asyncio says that its tasks are invisible", "[python]") {
  if (!can_run_python()) return;
  CHECK(contains(attach({"why"}, scene("tasks", "60"), "0.5")["trace"]["warnings"].dump(), "uses asyncio"));
}

}  // namespace
}  // namespace tsuite::test
