// Node, against a program that times how long it blocks its own event loop.
#include <cstdlib>

#include "common/base/strings.hpp"
#include "common/linux/proc.hpp"
#include "tests/live/why/findings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

std::string node() {
  const char* chosen = std::getenv("TSUITE_NODE");  // NOLINT(concurrency-mt-unsafe): one thread
  return chosen != nullptr ? chosen : "node";
}

bool can_run_node() {
#ifdef __x86_64__
  return can_trace() && !emulated() && (node() != "node" || have_program("node"));
#else
  skip("Node is read only on x86-64");
  return false;
#endif
}

std::string script() { return source_file("tests/workloads/runtimes/loop.js"); }

Words program(const std::string& mode, const std::string& seconds, Words flags = {}) {
  flags.insert(flags.begin(), node());
  flags.insert(flags.end(), {script(), mode, seconds});
  return flags;
}

Outcome trace(Words command, const Words& target, const std::string& folder = {}) {
  command.emplace_back("--");
  command.insert(command.end(), target.begin(), target.end());
  return run(Precedence().command(tsuite_command(command)), {}, folder);
}

double blocked_time(const Outcome& outcome) {
  const std::size_t figure = outcome.err.find("blocked ");
  REQUIRE(figure != std::string::npos);
  return std::strtod(outcome.err.c_str() + figure + 8, nullptr);
}

Json loop_finding(const Json& report) {
  const std::vector<Json> findings = own_findings(report);
  INFO(report["findings"].dump());
  REQUIRE(!findings.empty());
  REQUIRE(findings.front()["kind"].text() == "event-loop");
  return findings.front();
}

/// "loop.js:12", for the line with this comment.
std::string line_with(std::string_view comment) {
  const std::string text = read_file(script()).value_or("");
  return "loop.js:" + std::to_string(1 + std::ranges::count(text.substr(0, text.find(comment)), '\n'));
}

/// The weight of the folded stacks that have all of these parts.
double weight_of(const std::string& folded, const Words& parts) {
  double sum = 0;
  for (const std::string_view line : split(folded, '\n')) {
    if (std::ranges::all_of(parts, [&](const std::string& part) { return contains(line, part); }))
      sum += static_cast<double>(parse_integer<std::int64_t>(line.substr(line.rfind(' ') + 1)).value_or(0));
  }
  return sum;
}

TEST_CASE("a blocked event loop is found, with its time and the call that blocked it", "[node]") {
  if (!can_run_node()) return;
  const auto [mode, words, stack] = GENERATE(table<std::string, std::string, std::string>({
      {"exec", "execFileSync < makeThumbnail", R"("onTimer","makeThumbnail")"},
      {"worker", "execFileSync < makeThumbnail", R"("onTimer","makeThumbnail")"},
      {"native", "pbkdf2Sync, ", R"("onTimer","hashPassword")"},
      {"compute", "% in mix", R"("onTimer","renderPage","clone","mix")"},
  }));
  const Outcome outcome = trace({"why", "--format", "json"}, program(mode, "1.5"));
  const Json finding = loop_finding(outcome.json());
  INFO(mode << ": " << finding.dump());
  CHECK(contains(finding["summary"].text(), words));
  CHECK(contains(finding["culprit"]["stack"].dump(), stack));
  // A turn whose stack was read too late has a finding of its own.
  double blocked = 0;
  for (const Json& one : own_findings(outcome.json())) {
    if (one["kind"].text() == "event-loop") blocked += one["ns"].number();
  }
  CHECK(blocked == Approx(blocked_time(outcome)).epsilon(0.1));
  CHECK(finding["victims"].items().size() == 1);
  CHECK(contains(outcome.json()["trace"]["warnings"].dump(), "promises"));
}

TEST_CASE("a loop that is idle, or busy with short turns, has no finding", "[node]") {
  if (!can_run_node()) return;
  const std::string mode = GENERATE("idle", "busy");
  const Precedence precedence;
  const Process target(precedence.command(program(mode, "60")));
  target.await("ready");
  const Json report =
      run_tsuite({"why", "-p", std::to_string(target.pid()), "-d", "1.5", "--format", "json"}).json();
  INFO(mode << ": " << report["findings"].dump());
  CHECK(own_findings(report).empty());
  CHECK(contains(report["trace"]["warnings"].dump(), "promises"));
}

TEST_CASE("a loop that was stuck before the trace is found in a container, and from a recording", "[node]") {
  if (!can_run_node() || !have_program("unshare")) return;
  if (run({"unshare", "-pmf", "--mount-proc", "true"}).status != 0) return skip("cannot make a container");
  Words words = program("stuck", "60");
  words.insert(words.begin(), {"unshare", "-pmf", "--mount-proc"});
  const Precedence precedence;
  const Process container(precedence.command(words));
  container.await("ready");
  const std::vector<LocalTid> family = with_descendants({LocalTid{container.pid()}});
  const std::string inside =
      std::to_string(raw(family.at(family.front() == LocalTid{container.pid()} ? 1 : 0)));
  const TempDir folder;
  const Words record = {"record", "--offcpu", "--cpu", "-p", inside, "-d", "2", "-o", folder.file("data")};
  REQUIRE(run(precedence.command(tsuite_command(record))).status == 0);
  const Json finding =
      loop_finding(run_tsuite({"why", "-i", folder.file("data"), "--format", "json"}).json());
  INFO(finding.dump());
  CHECK(contains(finding["summary"].text(), "one turn"));
  CHECK(contains(finding["culprit"]["stack"].dump(), R"("clone","mix")"));
  CHECK(!contains(finding["culprit"]["stack"].dump(), R"("clone","clone")"));
  CHECK(finding["victims"].items().at(0)["tid"].dump() == inside);
  CHECK(finding["ns"].number() > 1e9);
}

TEST_CASE("JavaScript frames have their names and lines, whichever compiler made them", "[node]") {
  if (!can_run_node()) return;
  const auto [mode, flags, exact] = GENERATE(table<std::string, Words, bool>({
      {"waits", {"--no-enable-lazy-source-positions", "--jitless"}, true},
      {"waits", {"--no-opt", "--always-sparkplug"}, false},
      {"optimise", {"--allow-natives-syntax"}, true},
  }));
  // Node 24's Maglev does not record what it has inlined, and Node 18 has no Maglev.
  Words all = flags;
  if (run({node(), "--no-maglev", "-e", ""}).status == 0) all.emplace_back("--no-maglev");
  const Outcome outcome = trace({"offcpu", "--lines"}, program(mode, "1", all));
  INFO(flags.back() << ": " << outcome.out);
  const double waited = weight_of(outcome.out, {"FutexEmulation::"});
  REQUIRE(waited > 0);
  CHECK(weight_of(outcome.out, {"FutexEmulation::", ";checkOut", ";weigh", ";größe"}) > 0.95 * waited);
  const Words lines = {line_with("// the outer"), line_with("// the middle"), line_with("// the innermost")};
  if (exact) CHECK(weight_of(outcome.out, lines) > 0.95 * waited);
}

TEST_CASE("closures that the collector moves never get another's name", "[node]") {
  if (!can_run_node()) return;
  // It outlives the trace, as code that is first met after a process's end has no name.
  const Precedence precedence;
  const Process target(precedence.command(program("churn", "60")));
  target.await("ready");
  const Outcome outcome =
      run(precedence.command(tsuite_command({"cpu", "report", "-F", "997", "--format", "folded", "-p",
                                             std::to_string(target.pid()), "-d", "1.5"})));
  INFO(outcome.out);
  const double right = weight_of(outcome.out, {";churn;left;inLeft;litter"}) +
                       weight_of(outcome.out, {";churn;right;inRight;litter"});
  CHECK(right > 0.85 * weight_of(outcome.out, {";churn"}));
  CHECK(right > 0);
  CHECK(weight_of(outcome.out, {";left;", ";inRight"}) + weight_of(outcome.out, {";right;", ";inLeft"}) == 0);
}

TEST_CASE("without reading memory, names come from the perf map or the jitdump", "[node]") {
  if (!can_run_node()) return;
  const std::string flag = GENERATE("--perf-basic-prof", "--perf-prof");
  const TempDir folder;
  const Precedence precedence;
  const Process target(precedence.command(program("dump", "60", {flag})), {}, folder.path());
  target.await("ready");
  const std::string pid = std::to_string(target.pid());
  const auto has_name = [&] {
    const Json report =
        run_tsuite({"cpu", "report", "-p", pid, "-d", "0.5", "--call-graph", "fp", "--format", "json"})
            .json();
    return std::ranges::any_of(report["functions"].items(), [](const Json& function) {
      return function["name"].text() == "mix" && function["module"].text() == "[js]";
    });
  };
  CAPTURE(flag);
  CHECK(eventually(has_name));
  std::remove(("/tmp/perf-" + pid + ".map").c_str());
}

}  // namespace
}  // namespace tsuite::test
