// CPUs going offline and coming back. That would disturb a real machine, so these run only in a guest.
#include <csignal>
#include <cstdlib>

#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

constexpr int naps = 100;

bool in_guest() {
  if (std::getenv("TSUITE_GUEST") != nullptr) return can_trace();
  skip("it takes a CPU offline, so it runs only under tests/vm/run");
  return false;
}

/// CPU 2 is offline while this lives.
struct Offline {
  static constexpr const char* control = "/sys/devices/system/cpu/cpu2/online";
  Offline() { REQUIRE(write_file(control, "0")); }
  ~Offline() { write_file(control, "1"); }
};

void nap(const char* cpu, const char* name) {
  REQUIRE(run({workload("guest_napper"), cpu, std::to_string(naps), name}).status == 0);
}

/// The napper's switches are all there, and so is its stack.
void check_napper(const TempDir& folder, const std::string& name) {
  INFO(name);
  const Json report =
      run_tsuite({"why", "--format", "json", "-i", "tsuite.data", "--comm", name}, {}, folder.path()).json();
  INFO(report.dump());
  REQUIRE(report["threads"].items().size() == 1);
  const Json thread = report["threads"].items()[0];
  CHECK(thread["unknown_ns"].integer() == 0);
  CHECK(report["trace"]["lost_events"].integer() == 0);
  CHECK(contains(thread["waits"].dump(), "do_nanosleep"));
  const Json latency =
      run_tsuite({"sched", "latency", "--format", "json", "-i", "tsuite.data", "--comm", name}, {},
                 folder.path())
          .json();
  CHECK(latency["threads"].items().at(0)["switches"].integer() >= naps);
}

TEST_CASE("A CPU that goes offline and comes back is traced before and after", "[guest]") {
  if (!in_guest()) return;
  const TempDir folder;
  Process recorder(tsuite_command({"record", "--offcpu", "-a"}), {}, folder.path());
  recorder.await("tracing");
  nap("2", "before");
  {
    const Offline offline;
    nap("3", "meanwhile");
  }
  nap("2", "after");
  recorder.signal(SIGINT);
  REQUIRE(recorder.wait().status == 0);
  for (const char* name : {"before", "meanwhile", "after"}) check_napper(folder, name);
}

TEST_CASE("A CPU that was offline at the start is traced once it comes", "[guest]") {
  if (!in_guest()) return;
  const TempDir folder;
  std::optional<Offline> offline(std::in_place);
  Process recorder(tsuite_command({"record", "--offcpu", "-a"}), {}, folder.path());
  recorder.await("tracing");
  nap("3", "meanwhile");
  offline.reset();
  nap("2", "after");
  recorder.signal(SIGINT);
  REQUIRE(recorder.wait().status == 0);
  for (const char* name : {"meanwhile", "after"}) check_napper(folder, name);
}

}  // namespace
}  // namespace tsuite::test
