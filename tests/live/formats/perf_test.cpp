// Files that this machine's own perf writes.
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

TEST_CASE("perf's stacks are named from the binary that ran, and not once it has changed", "[formats]") {
  if (!can_trace() || !have_program("perf")) return;
  const TempDir folder;
  const std::string program = folder.file("program");
  const std::string file = folder.file("perf.data");
  REQUIRE(run({"cp", tsuite_program(), program}).status == 0);
  // A counter would give the program's build id, and a tracepoint does not.
  const Outcome recorded = run({"perf", "record", "-o", file, "-N", "-k", "CLOCK_MONOTONIC", "--call-graph",
                                "dwarf", "-e", "syscalls:sys_enter_write", "--", program, "--help"});
  INFO(recorded.err);
  REQUIRE(recorded.status == 0);
  CHECK(contains(run_tsuite({"script", "-i", file}).out, " tsuite::"));

  REQUIRE(run({"touch", program}).status == 0);
  CHECK_FALSE(contains(run_tsuite({"script", "-i", file}).out, " tsuite::"));
}

}  // namespace
}  // namespace tsuite::test
