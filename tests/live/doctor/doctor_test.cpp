// The doctor's word is checked against what the commands then do.
#include <sys/stat.h>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

/// Runs a copy of tsuite that any user can reach, behind a program that takes something away.
class Patient {
 public:
  explicit Patient(Words prefix) : prefix_(std::move(prefix)) {
    chmod(folder_.path().c_str(), 0755);
    prefix_.push_back(folder_.file("tsuite"));
    REQUIRE(test::run({"install", tsuite_program(), prefix_.back()}).status == 0);
    checkup = run({"doctor", "--format", "json"});
  }

  Outcome run(Words words) const {
    words.insert(words.begin(), prefix_.begin(), prefix_.end());
    return test::run(words, {}, folder_.path());
  }
  Json finding(std::string_view section, std::string_view name) const {
    for (const Json& row : Json::parse(checkup.out)[section].items()) {
      if (row["name"].text() == name) return row;
    }
    FAIL("no finding for " << name);
    return {};
  }

  Outcome checkup;

 private:
  TempDir folder_;
  Words prefix_;
};

TEST_CASE("For root every command works", "[doctor]") {
  if (!can_trace()) return;
  const Patient root({});
  CHECK(root.checkup.status == 0);
  for (const Json& command : Json::parse(root.checkup.out)["commands"].items())
    CHECK(command["status"].text() == "ok");
  CHECK(root.finding("checks", "tracefs")["fix"].is_null());
}

TEST_CASE("Without root it names a fix for each fault, and foretells which commands run", "[doctor]") {
  if (!can_trace() || !have_program("setpriv")) return;
  const Patient user({"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"});
  CHECK(user.checkup.status == 1);
  CHECK(user.finding("checks", "tracefs")["fix"].text() == "run the same command with sudo");
  const std::vector<std::pair<std::string, Words>> commands{{"sched, record", {"sched", "latency"}},
                                                            {"offcpu, why", {"offcpu"}},
                                                            {"offcpu, why", {"why"}},
                                                            {"lock", {"lock", "report"}},
                                                            {"block", {"block", "latency"}},
                                                            {"cpu, stat", {"stat"}}};
  for (auto [name, words] : commands) {
    const Json finding = user.finding("commands", name);
    words.insert(words.end(), {"--", "sleep", "0.05"});
    const Outcome outcome = user.run(words);
    INFO(join(words, " ") << ": " << outcome.err);
    CHECK(finding["status"].text() == (outcome.status == 0 ? "limited" : "fails"));
    CHECK(contains(finding["fix"].text(), "sudo"));
  }
  const std::string table = user.run({"doctor"}).out;
  for (const std::string_view line : split(table, '\n')) CHECK(line.size() <= 100);
}

TEST_CASE("Low limits and dropped capabilities are named", "[doctor]") {
  if (!can_trace() || !have_program("setpriv") || !have_program("prlimit")) return;
  const Patient cramped(
      {"prlimit", "--nofile=256:256", "--memlock=0:0", "setpriv", "--bounding-set=-ipc_lock"});
  CHECK(cramped.finding("checks", "privilege")["detail"].text() == "root, without CAP_IPC_LOCK");
  CHECK(cramped.finding("checks", "descriptors")["detail"].text() ==
        "up to 256, which a target with many threads may pass");
  if (trim(read_file("/proc/sys/kernel/perf_event_paranoid").value()) == "-1") return;
  CHECK(cramped.finding("checks", "locked memory")["fix"].text().starts_with("ulimit -l "));
}

}  // namespace
}  // namespace tsuite::test
