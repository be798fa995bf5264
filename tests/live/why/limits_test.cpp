// Limits that the test itself sets, in whichever version of cgroups the machine has.
#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/swap.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "common/base/strings.hpp"
#include "tests/live/why/findings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Controller = Cgroup::Controller;

constexpr std::uint64_t mebibyte = 1 << 20;

/// The whole disk that holds a folder, such as "254:0". If there is none, the skip has been printed.
std::string disk_of(const TempDir& folder) {
  struct stat status {};
  REQUIRE(stat(folder.path().c_str(), &status) == 0);
  std::string device = fmt::format("/sys/dev/block/{}:{}", major(status.st_dev), minor(status.st_dev));
  if (path_exists(device + "/partition")) device += "/..";
  if (path_exists(device + "/mq")) return std::string(trim(read_file(device + "/dev").value()));
  skip("temporary files are not directly on a block device");
  return "";
}

/// On a crowded machine it would mostly wait for a CPU, and hardly meet its limit.
struct Confined {
  Confined(const Cgroup& cgroup, const char* mode, const TempDir& folder, int mebibytes)
      : process(precedence.command(cgroup.command(
            {workload("confined"), mode, folder.file("table.dat"), std::to_string(mebibytes)}))) {}

  Precedence precedence;
  Process process;
};

/// Once it is ready, live or through a recording.
Json why(const Confined& confined, bool recorded = false) {
  confined.process.await("ready");
  const std::string pid = std::to_string(confined.process.pid());
  const auto trace = [&](std::vector<std::string> words) {
    words.insert(words.end(), {"-p", pid, "-d", emulated() ? "4" : "0.7", "--call-graph", "fp"});
    return run(confined.precedence.command(tsuite_command(words)));
  };
  if (!recorded) return trace({"why", "--format", "json"}).json();
  const TempDir folder;
  REQUIRE(trace({"record", "-o", folder.file("trace")}).status == 0);
  return run_tsuite({"why", "-i", folder.file("trace"), "--format", "json"}).json();
}

Json leading(const Json& report) {
  if (const std::vector<Json> findings = own_findings(report); !findings.empty()) return findings.front();
  return Json::object().set("kind", "none").set("object", "").set("summary", "").set("ns", 0);
}

void check_leading(const Json& report, const char* kind, const std::string& object, const char* words = "") {
  INFO(report["findings"].dump());
  const Json finding = leading(report);
  REQUIRE(finding["kind"].text() == kind);
  CHECK((finding["object"].is_null() ? "" : finding["object"].text()) == object);
  CHECK(contains(finding["summary"].text(), words));
}

TEST_CASE("a memory limit is named when pages are read back", "[why][limits-live]") {
  const TempDir folder;
  if (!can_trace() || !Cgroup::available(Controller::memory) || disk_of(folder).empty()) return;
  const bool mapped = GENERATE(false, true);
  CAPTURE(mapped);
  const Cgroup parent(Controller::memory);
  const Cgroup child(&parent, Controller::memory);
  parent.set_memory_limit(8 * mebibyte);
  child.set_memory_limit(512 * mebibyte);
  const Confined reader(child, mapped ? "map" : "read", folder, 16);
  check_leading(why(reader, mapped), "memory-limit", parent.path(), mapped ? "8.00 MiB" : "table.dat");
}

TEST_CASE("a memory limit is not blamed for first reads", "[why][limits-live]") {
  const TempDir folder;
  if (!can_trace() || !Cgroup::available(Controller::memory) || disk_of(folder).empty()) return;
  const Cgroup cgroup(Controller::memory);
  cgroup.set_memory_limit(static_cast<std::uint64_t>(GENERATE(8, 512)) * mebibyte);
  const Confined reader(cgroup, "stream", folder, 16);
  const Json report = why(reader);
  CHECK(report["threads"].items().at(0)["blocked_ns"].integer() > 0);
  INFO(report["findings"].dump());
  CHECK(leading(report)["kind"].text() != "memory-limit");
  CHECK(!contains(report["findings"].dump(), "reading back"));
}

TEST_CASE("a write limit is named only where it bites", "[why][limits-live]") {
  const TempDir folder;
  const std::string disk = disk_of(folder);
  if (!can_trace() || !Cgroup::available(Controller::io) || disk.empty()) return;
  const Cgroup cgroup(Controller::io);
  cgroup.set_write_limit(disk, mebibyte / 2);
  const Confined writer(cgroup, "direct", folder, 1);
  for (const bool recorded : {false, true}) {
    const Json report = why(writer, recorded);
    check_leading(report, "io-limit", cgroup.path(), "512 KiB/s write limit");
    CHECK(leading(report)["ns"].number() >= 0.7 * report["threads"].items().at(0)["blocked_ns"].number());
  }
  cgroup.set_write_limit(disk, 100'000 * mebibyte);
  const Json report = why(writer);
  for (const Json& finding : report["findings"].items()) CHECK(finding["kind"].text() != "io-limit");
}

TEST_CASE("a writer that dirties pages too fast is held by a limit", "[why][limits-live]") {
  const TempDir folder;
  const std::string disk = disk_of(folder);
  if (!can_trace() || !Cgroup::available(Controller::memory) || disk.empty()) return;
  const Cgroup cgroup(Controller::memory);
  // Only v2 keeps an account of each cgroup's dirty pages. In v1 the writer runs into the limit itself.
  cgroup.set_memory_limit((cgroup.unified() ? 128 : 8) * mebibyte);
  if (cgroup.unified()) cgroup.set_write_limit(disk, mebibyte);
  const Confined writer(cgroup, "buffered", folder, 64);
  const Json report = why(writer);
  if (!cgroup.unified()) return check_leading(report, "memory-limit", cgroup.path(), "reclaim");
  cgroup.set_write_limit(disk, 0);
  INFO(report["findings"].dump());
  CHECK(leading(report)["kind"].text() == "io-limit");
  CHECK(contains(leading(report)["summary"].text(), "dirty pages"));
}

TEST_CASE("memory.high is named when it puts a thread to sleep", "[why][limits-live]") {
  const TempDir folder;
  if (!can_trace() || !Cgroup::available(Controller::memory)) return;
  const Cgroup cgroup(Controller::memory);
  if (!cgroup.unified()) return skip("only cgroup v2 has memory.high");
  cgroup.set_memory_high(32 * mebibyte);
  const Confined hoarder(cgroup, "hoard", folder, 256);
  check_leading(why(hoarder), "memory-limit", cgroup.path(), "memory.high");
}

class SwapFile {
 public:
  SwapFile(const TempDir& folder, std::uint64_t size) {
    // What mkswap writes: a version, the last page's number, and a signature that ends the first page.
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::uint32_t header[] = {1, static_cast<std::uint32_t>(size / page - 1)};
    std::string bytes(size, '\0');
    std::memcpy(&bytes[1024], header, sizeof header);
    bytes.replace(page - 10, 10, "SWAPSPACE2");
    path_ = folder.write("swap", bytes);
    sync();
    REQUIRE(swapon(path_.c_str(), 0) == 0);
  }
  ~SwapFile() { swapoff(path_.c_str()); }
  SwapFile(const SwapFile&) = delete;
  SwapFile& operator=(const SwapFile&) = delete;

 private:
  std::string path_;
};

TEST_CASE("a memory limit is named when it makes a process swap", "[why][limits-live]") {
  if (std::getenv("TSUITE_GUEST") == nullptr) return skip("only a guest may be given swap");
  const TempDir folder;
  if (!can_trace() || !Cgroup::available(Controller::memory)) return;
  const SwapFile swap(folder, 64 * mebibyte);
  const Cgroup cgroup(Controller::memory);
  cgroup.set_memory_limit(16 * mebibyte);
  const Confined hoarder(cgroup, "hoard", folder, 24);
  check_leading(why(hoarder), "memory-limit", cgroup.path());
}

struct Contained {
  Json report;
  double throttled_ns = 0;  // by cpu.stat
};

/// Traces a spinner from a cgroup namespace at `home`. The quota would slow the tracer's start, so it comes
/// late.
Contained trace_inside(const Cgroup& home, const Cgroup& limited, bool remount,
                       std::vector<std::string> words) {
  const Process spinner(
      home.command({workload("pinned_spinners"), "spinner", std::to_string(sched_getcpu()), "1"}));
  spinner.await("ready");
  words.insert(words.end(), {"-p", std::to_string(spinner.pid()), "--format", "json"});
  Process tracer(home.command_in_namespace(tsuite_command(words), remount));
  tracer.await("tracing");
  limited.set_quota(emulated() ? 40_ms : 10_ms);
  sleep_for(emulated() ? 5_s : 2_s);
  const auto throttled = static_cast<double>(limited.throttled().count());
  tracer.signal(SIGINT);
  limited.lift_quota();
  return {tracer.wait().json(), throttled};
}

bool doubts_throttling(const Json& report) { return contains(report.dump(), "maybe_throttled"); }

TEST_CASE("a quota is named inside a cgroup namespace", "[why][limits-live]") {
  if (!can_trace() || !Cgroup::available() || !have_program("unshare") || !have_program("mount")) return;
  const Cgroup parent;
  const Cgroup home(&parent);
  SECTION("with its own mount") {
    const Contained traced = trace_inside(home, home, true, {"why"});
    check_leading(traced.report, "cpu-quota", "/");
    CHECK(leading(traced.report)["ns"].number() <= traced.throttled_ns * 1.2);
    CHECK(!doubts_throttling(traced.report));
  }
  SECTION("above it, through the host's mount") {
    const Json report = trace_inside(home, parent, false, {"sched", "latency", "--blame"}).report;
    const std::vector<Json> blame = report["threads"].items().at(0)["blame"].items();
    CHECK(std::ranges::any_of(blame, [](const Json& part) {
      return part["cause"].text() == "throttled" && part["cgroup"].dump() == R"("/..")";
    }));
  }
}

TEST_CASE("a quota above what a cgroup namespace sees is a doubt", "[why][limits-live]") {
  if (!can_trace() || !Cgroup::available() || !have_program("unshare") || !have_program("mount")) return;
  const Cgroup parent;
  const Cgroup home(&parent);
  const Contained traced = trace_inside(home, parent, true, {"sched", "latency", "--blame"});
  const Json row = traced.report["threads"].items().at(0);
  double idle = 0;
  double throttled = 0;
  for (const Json& part : row["blame"].items()) {
    if (part["cause"].text() == "idle") idle += part["ns"].number();
    if (part["cause"].text() == "throttled") throttled += part["ns"].number();
  }
  INFO(row.dump());
  CHECK(idle <= 0.2 * traced.throttled_ns);
  CHECK(throttled <= 1.2 * traced.throttled_ns);
  CHECK(doubts_throttling(traced.report) == (throttled > 0));
  // On older kernels a CPU that other work keeps busy gives nothing away. cpu.stat also counts the tracer's
  // CPUs, so its figure is capped.
  if (path_exists(home.folder() + "/cpu.stat.local"))
    CHECK(throttled >= 0.5 * std::min(traced.throttled_ns, 1.5e9));
}

}  // namespace
}  // namespace tsuite::test
