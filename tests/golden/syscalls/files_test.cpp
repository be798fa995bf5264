// The reports of system calls and interrupts, from other tools' files and from recordings of those.
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/report_formats.hpp"
#include "tests/support/traces/perf_writer.hpp"
#include "tests/support/traces/trace_dat_writer.hpp"

namespace tsuite::test {
namespace {

const Task reader{7, "reader"};
const Task idle{};
const Trace trace = {switched(10, 0, idle, 0, reader),
                     {20, 0, reader, "sys_enter_pread64", {17, 3, 0x7f0000001000, 512, 8192}},
                     {22, 0, reader, "irq_handler_entry", {36, "nvme0q1"}},
                     {25, 0, reader, "irq_handler_exit", {36, 1}},
                     switched(30, 0, reader, 2, idle),
                     woke(100, 0, idle, reader),
                     switched(110, 0, idle, 0, reader),
                     {120, 0, reader, "sys_exit_pread64", {17, -5}},
                     switched(130, 0, reader, 1, idle)};

TEST_CASE("Calls and interrupts read the same from perf.data, trace.dat and their recordings",
          "[syscall][irq]") {
  const TempDir folder;
  std::string path = folder.write(
      "in", GENERATE(true, false) ? PerfWriter().add(trace).bytes() : TraceDatWriter().add(trace).bytes());
  if (GENERATE(true, false)) {
    REQUIRE(run_tsuite({"record", "-i", path, "-o", folder.file("converted")}).status == 0);
    path = folder.file("converted");
  }
  CHECK(run_tsuite({"syscall", "latency", "-i", path}).out ==
        "CALL     CALLS  ERRORS   TOTAL  RUNNING  RUNNABLE  BLOCKED     P50     P99  SLOWEST\n"
        "pread64      1       1  100 us      20%       10%      70%  100 us  100 us   100 us\n"
        "  1 EIO\n");
  CHECK(contains(run_tsuite({"syscall", "trace", "--over", "99us", "-i", path}).out,
                 "pread64(fd=3, buf=0x7f0000001000, count=512, pos=8192) = EIO"));
  CHECK(run_tsuite({"syscall", "trace", "--over", "100us", "-i", path, "--format", "json"})
            .json()["calls"]
            .items()
            .empty());
  CHECK(run_tsuite({"syscall", "trace", "--over", "0", "-i", path, "--format", "folded"}).out ==
        "reader;[no stack];[pread64] 100\n");
  const auto handlers = csv_rows(run_tsuite({"irq", "latency", "-i", path, "--format", "csv"}).out);
  REQUIRE(handlers.size() == 1);
  CHECK(handlers[0].at("name") == "nvme0q1");
  CHECK(handlers[0].at("total_ns") == "3000");

  for (const char* name : {"syscalls:sys_enter_pread64", "irq:irq_handler_exit"}) {
    CHECK(run_tsuite({"cpu", "report", "-i", path, "-e", name, "--format", "json"})
              .json()["samples"]
              .integer() == 1);
    CHECK(contains(run_tsuite({"info", path}).out, name));
    CHECK(contains(run_tsuite({"script", "-i", path}).out, name));
  }
}

TEST_CASE("Redaction hides a call's arguments, and does not show them as 0", "[syscall]") {
  const TempDir folder;
  const std::string hidden = folder.file("hidden");
  REQUIRE(run_tsuite(
              {"record", "--redact", "-i", folder.write("in", PerfWriter().add(trace).bytes()), "-o", hidden})
              .status == 0);
  CHECK(contains(run_tsuite({"syscall", "trace", "--over", "0", "-i", hidden}).out,
                 "pread64(fd=3, buf=?, count=?, pos=?) = EIO"));
  CHECK_FALSE(contains(run_tsuite({"script", "-i", hidden}).out, "7f0000001000"));
}

TEST_CASE("A trace without calls or interrupts says how to record them", "[syscall][irq]") {
  const TempDir folder;
  const std::string path = folder.write("in", PerfWriter().add(varied_trace()).bytes());
  CHECK(contains(run_tsuite({"syscall", "latency", "-i", path}).err, "tsuite record --syscalls"));
  CHECK(contains(run_tsuite({"irq", "latency", "-i", path}).err, "tsuite record --irq"));
}

}  // namespace
}  // namespace tsuite::test
