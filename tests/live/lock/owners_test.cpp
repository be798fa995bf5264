// The holders of waits that do not end, against a workload whose threads are named for what they hold.
#include <algorithm>
#include <map>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

const Words planted_cycles{"1a>1a", "2a>2b 2b>2a", "3a>3b 3b>3c 3c>3a"};

/// A workload that is stuck before any trace begins.
struct Standoff {
  explicit Standoff(const std::string& mode, Words prefix = {})
      : process([&] {
          prefix.insert(prefix.end(), {workload("lock_standoff"), mode});
          return prefix;
        }()) {
    process.await("ready");
    sleep_for(100_ms);
  }

  Outcome trace(Words words) const {
    words.insert(words.end(), {"-p", std::to_string(process.pid()), "-d", "0.3"});
    return run_tsuite(words);
  }

  Process process;
};

/// "waiter>holder" for each step of each deadlock.
Words cycles_in(const Json& report) {
  Words cycles;
  for (const Json& finding : report["findings"].items()) {
    if (finding["kind"].text() != "deadlock") continue;
    std::map<std::int64_t, std::string> names;
    for (const Json& step : finding["cycle"].items()) names[step["tid"].integer()] = step["comm"].text();
    Words steps;
    for (const Json& step : finding["cycle"].items()) {
      CHECK(contains(step["stack"].dump(), "wait_in_vain"));
      CHECK(step["wants"].text().starts_with("ring_locks"));
      steps.push_back(step["comm"].text() + ">" + names[step["holder_tid"].integer()]);
    }
    std::ranges::sort(steps);
    cycles.push_back(join(steps, " "));
    CHECK(contains(finding["victims"].dump(), "behind") == (steps.size() == 2));
  }
  std::ranges::sort(cycles);
  return cycles;
}

std::string first_thread(const Json& party) { return party["threads"].items().at(0)["comm"].text(); }

bool can_unshare() {
  if (!have_program("unshare")) return false;
  const bool allowed = run({"unshare", "-pf", "--mount-proc", "true"}).status == 0;
  if (!allowed) skip("no PID namespaces");
  return allowed;
}

TEST_CASE("Deadlocks older than the trace are found, live and in each kind of recording", "[owners]") {
  if (!can_trace()) return;
  const Standoff standoff("cycles");
  CHECK(cycles_in(standoff.trace({"why", "--format", "json"}).json()) == planted_cycles);
  const TempDir folder;
  const std::string file = folder.file("stuck.data");
  for (const Words& record : {Words{"record", "-o", file}, Words{"record", "-o", file, "--last", "20ms"}}) {
    REQUIRE(standoff.trace(record).status == 0);
    CHECK(cycles_in(run_tsuite({"why", "-i", file, "--format", "json"}).json()) == planted_cycles);
  }
}

TEST_CASE("Deadlocks are found in a command that is killed for them", "[owners]") {
  if (!can_trace()) return;
  const TempDir folder;
  const std::string file = folder.file("report.json");
  run_tsuite({"why", "-o", file, "--format", "json", "--", workload("lock_standoff"), "cycles", "1"});
  CHECK(cycles_in(Outcome{.out = read_file(file).value()}.json()) == planted_cycles);
}

TEST_CASE("Deadlocks are found by a tracer in a PID namespace", "[owners]") {
  if (!can_trace() || !can_unshare()) return;
  const Outcome outcome = run({"unshare", "-pf", "--mount-proc", "sh", "-c",
                               R"("$1" cycles & sleep 0.3; "$0" why -p $! -d 0.5 --format json)",
                               tsuite_program(), workload("lock_standoff")});
  CHECK(cycles_in(outcome.json()) == planted_cycles);
}

TEST_CASE("An open wait shows its holder where the lock records one, and no other does", "[owners]") {
  if (!can_trace()) return;
  const bool contained = GENERATE(false, true);
  if (contained && !can_unshare()) return;
  const Standoff standoff("held", contained ? Words{"unshare", "-pf", "--kill-child"} : Words{});
  const Json report = standoff.trace({"lock", "report", "--format", "json"}).json();
  std::map<std::string, std::string> holders;
  for (const Json& lock : report["locks"].items()) {
    std::string& holder = holders[first_thread(lock["waiters"].items().at(0))];
    for (const Json& party : lock["holders"].items()) {
      CHECK(party["holding"].boolean());
      CHECK(party["caller"].text() == "sleep_holding");
      holder += first_thread(party);
    }
  }
  std::map<std::string, std::string> expected{{"for-copy", ""}, {"for-readers", ""}, {"for-stream", ""}};
  for (const std::string kind :
       {"flock", "posix", "shared", "mutex", "recursive", "robust", "pi", "write", "read"})
    expected["for-" + kind] = "has-" + kind;
  CHECK(holders == expected);
}

TEST_CASE("A lock that a sleeper holds throughout is that sleeper's fault", "[owners]") {
  if (!can_trace()) return;
  const Json report = Standoff("held").trace({"why", "--format", "json"}).json();
  REQUIRE(!report["findings"].items().empty());
  const Json first = report["findings"].items().front();
  CHECK(first["kind"].text() == "lock");
  CHECK(first["culprit"]["comm"].text().starts_with("has-"));
  CHECK(contains(first["culprit"]["stack"].dump(), "sleep_holding"));
  CHECK(cycles_in(report).empty());
}

TEST_CASE("record --stall saves for a lock and not for longer idling, and why opens with it", "[owners]") {
  if (!can_trace()) return;
  const TempDir folder;
  const Outcome outcome =
      run_tsuite({"record", "--last", "2s", "--stall", "300ms", "--", workload("lock_standoff"), "rare"}, {},
                 folder.path());
  REQUIRE(outcome.status == 0);
  CHECK(contains(outcome.err, "(user-lock log_lock), from "));
  CHECK_FALSE(path_exists(folder.file("tsuite.data.2")));
  const Json stall =
      run_tsuite({"why", "--format", "json"}, {}, folder.path()).json()["stalls"].items().at(0);
  CHECK(static_cast<double>(stall["ns"].integer()) == Approx(std::stod(outcome.out)).epsilon(0.1));
  const std::string screen = run_tsuite({"why"}, {}, folder.path()).out;
  CHECK(screen.starts_with("Saved for a stall of"));
  CHECK(contains(screen.substr(0, screen.find("\n\n")), "rotator"));
}

}  // namespace
}  // namespace tsuite::test
