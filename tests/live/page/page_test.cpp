// The page and --redact, on the running kernel.
#include <unistd.h>

#include "tests/support/browser.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"
#include "tests/support/recordings.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("A live page has the time that the workload measured itself to lose", "[page]") {
  if (!can_trace() || !have_browser()) return;
  const TempDir folder;
  const std::string path = folder.file("report.html");
  const Outcome outcome = run_tsuite({"why", "-o", path, "--", workload("incidents"), "slow-holder"});
  INFO(outcome.err);
  REQUIRE(outcome.out.starts_with("lost "));
  const Json seen = run_in_browser(read_file(path).value(), R"(
    const lock = report.findings.find(({ kind }) => kind === "lock");
    const queued = report.findings.filter(({ kind }) => kind === "run-queue").reduce((sum, { ns }) => sum + ns, 0);
    const texts = tabs.map(({ id }) => { location.hash = id; route(); return [id, main.textContent]; });
    return { ns: lock.ns, queued, ...Object.fromEntries(texts) };)");
  const double lost = std::stod(outcome.out.substr(5));
  // The workload's stopwatch includes its wait for a CPU.
  CHECK(seen["ns"].number() <= 1.25 * lost);
  CHECK(seen["ns"].number() + seen["queued"].number() >= 0.75 * lost);
  for (const char* view : {"findings", "graph", "threads", "locks"})
    CHECK(contains(seen[view].text(), "catalog_mutex"));
}

TEST_CASE("A live redacted recording hides a neighbour, and passes the command's status on", "[redact]") {
  if (!can_trace()) return;
  const TempDir folder;
  const std::string neighbour = folder.file("secret-sleeper");
  REQUIRE(symlink("/bin/sleep", neighbour.c_str()) == 0);
  const Process sleeper({neighbour, "60"});
  sleeper.await_sleep();
  const auto record = [&](std::vector<std::string> words) {
    words.insert(words.end(), {"-o", folder.file("trace"), "--", "sh", "-c",
                               "kill -STOP $0; kill -CONT $0; sleep 0.1; exit 3",
                               std::to_string(sleeper.pid()), "secret-argument"});
    CHECK(run_tsuite(words).status == 3);
    const ReadBack read(read_file(folder.file("trace")).value());
    return spelled_out(read.info) + spelled_out(read.events, read.catalog);
  };
  const std::string plain = record({"record"});
  CHECK(contains(plain, "secret-sleeper"));
  CHECK(contains(plain, "secret-argument"));
  const std::string redacted = record({"record", "--redact"});
  CHECK(!contains(redacted, "secret-argument"));
  CHECK(!contains(redacted, folder.path()));
  CHECK(contains(redacted, "nanosleep"));
  // On a crowded machine it may really be in the command's way, but not for a millisecond of its own.
  CHECK(!contains(redacted, "secret-sleeper"));
}

}  // namespace
}  // namespace tsuite::test
