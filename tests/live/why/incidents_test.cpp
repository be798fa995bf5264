// Planted incidents, each beside a crowd of idle threads, and the finding that must lead.

#include "common/base/file.hpp"
#include "tests/live/why/findings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

struct Traced {
  std::vector<Json> findings;
  double lost = 0;  // as the workload measured it
};

Traced trace(const std::string& incident, std::vector<std::string> words = {"why"}) {
  const TempDir folder;
  const std::string report = folder.file("report.json");
  const bool recorded = words.front() == "record";
  words.insert(words.end(),
               {"-o", recorded ? folder.file("trace") : report, "--", workload("incidents"), incident});
  const Outcome outcome = run(Precedence().command(tsuite_command(words)));
  INFO(outcome.err);
  REQUIRE(outcome.out.starts_with("lost "));
  if (recorded) REQUIRE(run_tsuite({"why", "-i", folder.file("trace"), "-o", report}).status == 0);
  return {own_findings(Json::parse(read_file(report).value())), std::stod(outcome.out.substr(5))};
}

struct Incident {
  std::string name;
  std::string kind;
  std::string victim;
  std::string culprit;
  std::string function;
};

TEST_CASE("Each incident leads with its true cause", "[why][incidents]") {
  if (!can_trace()) return;
  const Incident incident =
      GENERATE(Incident{"slow-holder", "lock", "shopper", "indexer", "rebuild_index"},
               Incident{"rare-stall", "lock", "shopper", "indexer", "rebuild_index"},
               Incident{"file-lock", "lock", "shopper", "indexer", "rebuild_index"},
               Incident{"connection-pool", "pool", "handler", "handler", "rebuild_index"},
               Incident{"executor", "pool", "caller", "worker", "rebuild_index"},
               Incident{"slow-helper", "slow-peer", "pricer", "converter", "rebuild_index"},
               Incident{"children", "child", "handler", "thumbnailer", "rebuild_index"},
               Incident{"piped-children", "child", "handler", "thumbnailer", "rebuild_index"},
               Incident{"starved", "cpu-work", "worker", "source", ""},
               Incident{"backpressure", "cpu-work", "collector", "archiver", ""});
  CAPTURE(incident.name);
  const Traced traced = trace(incident.name);
  REQUIRE_FALSE(traced.findings.empty());
  const Json& finding = traced.findings.front();
  INFO(finding.dump());
  CHECK(finding["kind"].text() == incident.kind);
  CHECK(finding["victims"].items().at(0)["comm"].text() == incident.victim);
  CHECK(finding["culprit"]["comm"].text() == incident.culprit);
  CHECK(contains(finding["culprit"]["stack"].dump(), incident.function));
  CHECK(contains(finding["summary"].text(), incident.culprit));
}

TEST_CASE("A wait in io_uring for the thread's own read is the disk's", "[why][incidents]") {
  if (!can_trace()) return;
  const TempDir folder;
  const Outcome outcome = run(Precedence().command(tsuite_command(
      {"why", "-o", folder.file("report.json"), "--", workload("ring_reader"), folder.file("data")})));
  if (contains(outcome.out, "unsupported"))
    return skip("no io_uring, or no direct I/O in the temporary folder");
  const std::vector<Json> findings = own_findings(Json::parse(read_file(folder.file("report.json")).value()));
  REQUIRE_FALSE(findings.empty());
  INFO(findings.front().dump());
  CHECK(findings.front()["kind"].text() == "disk");
  CHECK(contains(findings.front()["stack"].dump(), "sys_io_uring_enter"));
}

TEST_CASE("A finding is as large as its victims measured, from a recording too", "[why][incidents]") {
  if (!can_trace()) return;
  const Traced traced = trace("slow-holder", {"record"});
  REQUIRE(traced.findings.size() == 1);
  CHECK(traced.findings.front()["object"].text() == "catalog_mutex");
  CHECK(traced.findings.front()["ns"].number() == Approx(traced.lost).epsilon(0.15));
}

TEST_CASE("A healthy service has no finding", "[why][incidents]") {
  if (!can_trace()) return;
  const auto [incident, stacks] = GENERATE(table<std::string, std::string>({{"idle", "fp"},
                                                                            {"quick-helper", "dwarf"},
                                                                            {"mailboxes", "dwarf"},
                                                                            {"system-v", "dwarf"},
                                                                            {"supervisor", "dwarf"},
                                                                            {"leader", "dwarf"},
                                                                            {"logger", "dwarf"},
                                                                            {"light-load", "dwarf"},
                                                                            {"light-load", "fp"}}));
  CAPTURE(incident, stacks);
  std::vector<std::string> summaries;
  for (const Json& finding : trace(incident, {"why", "--call-graph", stacks}).findings)
    summaries.push_back(finding["summary"].text());
  CAPTURE(summaries);
  CHECK(summaries.empty());
}

TEST_CASE("With no target, it finds the one sick service on the machine", "[why][incidents]") {
  if (!can_trace()) return;
  const Process healthy({"sh", "-c", "while :; do \"$0\" light-load; done", workload("incidents")});
  const std::vector<Json> findings = trace("slow-holder", {"why", "-a"}).findings;
  std::vector<std::string> ours;
  for (const Json& finding : findings) {
    UNSCOPED_INFO(finding.dump());
    const std::string victim = finding["victims"].items().at(0)["comm"].text();
    if (contains(" shopper indexer worker source spare ticker reaper incidents ", " " + victim + " "))
      ours.push_back(finding["kind"].text() + " " + victim + " " +
                     (finding["culprit"].is_null() ? "" : finding["culprit"]["comm"].text()));
  }
  CHECK(ours == std::vector<std::string>{"lock shopper indexer"});
}

}  // namespace
}  // namespace tsuite::test
