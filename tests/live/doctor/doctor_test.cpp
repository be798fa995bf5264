// The doctor's word is checked against what the commands then do.
#include "common/base/strings.hpp"
#include "common/linux/kernel.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

Outcome checkup_of(const Restricted& user) { return user.run_tsuite({"doctor", "--format", "json"}); }

Json finding_in(const Outcome& checkup, std::string_view section, std::string_view name) {
  for (const Json& row : Json::parse(checkup.out)[section].items()) {
    if (row["name"].text() == name) return row;
  }
  FAIL("no finding for " << name);
  return {};
}

bool traces_kernel_locks() {
  return running_kernel().tracepoint_file({"lock", "contention_begin"}, "id").has_value();
}

TEST_CASE("The doctor and the lock report agree on what the kernel lacks", "[doctor]") {
  if (!can_trace()) return;
  const Outcome checkup = run_tsuite({"doctor", "--format", "json"});
  const Outcome report = run_tsuite({"lock", "report", "--", "sleep", "0.05"});
  CAPTURE(checkup.out, report.err);
  CHECK(report.status == 0);
  const bool lacking = !traces_kernel_locks();
  CHECK(contains(report.err, "no lock:contention_begin") == lacking);
  CHECK((finding_in(checkup, "checks", "tracepoints")["detail"].text() ==
         "this kernel has no contention_begin") == lacking);
  CHECK(contains(finding_in(checkup, "commands", "lock")["fix"].dump(), "Linux 5.19") == lacking);
}

TEST_CASE("For root every command works", "[doctor]") {
  if (!can_trace()) return;
  const Outcome checkup = run_tsuite({"doctor", "--format", "json"});
  CHECK(checkup.status == 0);
  for (const Json& command : Json::parse(checkup.out)["commands"].items()) {
    const bool limited = command["name"].text() == "lock" && !traces_kernel_locks();
    CHECK(command["status"].text() == (limited ? "limited" : "ok"));
  }
  CHECK(finding_in(checkup, "checks", "tracefs")["fix"].is_null());
}

TEST_CASE("Without root it names a fix for each fault, and foretells which commands run", "[doctor]") {
  if (!can_trace() || !have_program("setpriv")) return;
  const Restricted user = Restricted::nobody();
  const Outcome checkup = checkup_of(user);
  CHECK(checkup.status == 1);
  CHECK(finding_in(checkup, "checks", "tracefs")["fix"].text() == "run the same command with sudo");
  const std::vector<std::pair<std::string, Words>> commands{{"sched, record", {"sched", "latency"}},
                                                            {"offcpu, why", {"offcpu"}},
                                                            {"offcpu, why", {"why"}},
                                                            {"lock", {"lock", "report"}},
                                                            {"block", {"block", "latency"}},
                                                            {"cpu, stat", {"stat"}}};
  for (auto [name, words] : commands) {
    const Json finding = finding_in(checkup, "commands", name);
    words.insert(words.end(), {"--", "sleep", "0.05"});
    const Outcome outcome = user.run_tsuite(words);
    INFO(join(words, " ") << ": " << outcome.err);
    CHECK(finding["status"].text() == (outcome.status == 0 ? "limited" : "fails"));
    CHECK(contains(finding["fix"].text(), "sudo"));
  }
  const std::string table = user.run_tsuite({"doctor"}).out;
  for (const std::string_view line : split(table, '\n')) CHECK(line.size() <= 100);
}

TEST_CASE("Low limits and dropped capabilities are named", "[doctor]") {
  if (!can_trace() || !have_program("setpriv") || !have_program("prlimit")) return;
  const Outcome cramped = checkup_of(
      Restricted({"prlimit", "--nofile=256:256", "--memlock=0:0", "setpriv", "--bounding-set=-ipc_lock"}));
  CHECK(finding_in(cramped, "checks", "privilege")["detail"].text() == "root, without CAP_IPC_LOCK");
  CHECK(finding_in(cramped, "checks", "descriptors")["detail"].text() ==
        "up to 256, which a target with many threads may pass");
  if (trim(read_file("/proc/sys/kernel/perf_event_paranoid").value()) == "-1") return;
  CHECK(finding_in(cramped, "checks", "locked memory")["fix"].text().starts_with("ulimit -l "));
}

}  // namespace
}  // namespace tsuite::test
