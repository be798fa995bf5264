// What `why` says of time on the CPU.
#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

std::vector<Json> softirq_findings(const Json& report) {
  std::vector<Json> found = report["findings"].items();
  std::erase_if(
      found, [](const Json& one) { return one["object"].is_null() || one["object"].text() != "softirqs"; });
  return found;
}

TEST_CASE("why names the function that a computing child is in", "[why][running]") {
  if (!can_trace()) return;
  const Json report = run_tsuite({"why", "--format", "json", "--", "sh", "-c",
                                  "for i in 1 2 3; do $0 200; done; true", workload("cpu_split")})
                          .json();
  const std::vector<Json> findings = report["findings"].items();
  const auto child = std::ranges::find(findings, "child", [](const Json& one) { return one["kind"].text(); });
  REQUIRE(child != findings.end());
  const std::vector<Json> hottest = (*child)["culprit"]["hottest"].items();
  REQUIRE(hottest.size() >= 2);
  CHECK(hottest[0]["name"].text() == "three_quarters");
  CHECK(hottest[1]["name"].text() == "one_quarter");
  CHECK(hottest[0]["samples"].number() == Approx(0.45 * 99).epsilon(0.35));
}

TEST_CASE("Softirqs are taken from the thread that they land on, and not from their sender",
          "[why][running]") {
  if (!can_trace()) return;
  const std::string mode = GENERATE("steered", "own");
  CAPTURE(mode);
  const TempDir folder;
  const Outcome outcome =
      run_tsuite({"why", "-o", folder.file("why.json"), "--", workload("softirq_storm"), mode});
  if (outcome.status == 77) return skip("it needs two CPUs, a network namespace and RPS");
  const double counted = outcome.json()["softirq_ns"].number();
  if (counted < 200e6) return skip("the storm was too weak to measure");
  const Json report = Json::parse(read_file(folder.file("why.json")).value());
  const std::vector<Json> found = softirq_findings(report);
  if (mode == "own") {
    CHECK(found.empty());
    return;
  }
  const std::vector<Json> threads = report["threads"].items();
  const auto cruncher =
      std::ranges::find(threads, "cruncher", [](const Json& one) { return one["comm"].text(); });
  REQUIRE(cruncher != threads.end());
  if ((*cruncher)["running_ns"].number() < 0.8e9) return skip("other work had the CPU");
  REQUIRE(found.size() == 1);
  CHECK(found[0]["kind"].text() == "interrupts");
  CHECK(found[0]["estimated"].boolean());
  CHECK(contains(found[0]["summary"].text(), "network"));
  CHECK(found[0]["victims"].items().at(0)["comm"].text() == "cruncher");
  CHECK(found[0]["ns"].number() == Approx(counted).epsilon(0.5));
}

}  // namespace
}  // namespace tsuite::test
