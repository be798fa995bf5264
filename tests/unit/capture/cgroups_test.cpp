// Cgroups of both versions, in and out of a namespace, on a simulated kernel's files.
#include <fmt/core.h>

#include <map>
#include <set>

#include "common/capture/stream/limit_scanner.hpp"
#include "common/event/cgroup_path.hpp"
#include "common/linux/cgroups.hpp"
#include "session/session.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulated_kernel.hpp"

namespace tsuite::test {
namespace {

using Kind = LimitStat::Kind;
using Paths = std::vector<std::string>;

void mount(SimulatedKernel& kernel, std::string_view root, std::string_view point,
           std::string_view controller = "") {
  kernel.files["/proc/self/mountinfo"] +=
      fmt::format("37 36 0:33 {} {} rw,relatime - {} cgroup rw,{}\n", root, point,
                  controller.empty() ? "cgroup2" : "cgroup", controller);
}

void use_v2(SimulatedKernel& kernel, std::string_view root = "/") {
  kernel.files["/proc/self/cgroup"] = "0::/\n";
  mount(kernel, root, "/cg");
}

/// "/web 0 1024 7": the cgroup, kind, limit and hits of each that binds such a process.
Paths read_all(CgroupLimits& limits, std::string_view membership) {
  Catalog catalog;
  Paths found;
  for (const CgroupLimits::Group& group : limits.groups_over(membership)) {
    for (const LimitStat& one : limits.read(group, catalog)) {
      constexpr const char* kinds[] = {"max", "high", "rbps", "wbps", "riops", "wiops"};
      found.push_back(
          fmt::format("{} {} {} {}", catalog.name(one.cgroup), kinds[raw(one.kind)], one.limit, one.hits));
      CHECK(one.device == (one.kind <= Kind::memory_high ? 0 : 8U << 20U | 16U));
    }
  }
  return found;
}

TEST_CASE("cgroups above a namespace's root are not inside it", "[capture][cgroups]") {
  CHECK((in_cgroup("/", "/") && in_cgroup("/a/b", "/") && in_cgroup("/a/b", "/a") && in_cgroup("/..a", "/")));
  CHECK((in_cgroup("/a", "/..") && in_cgroup("/../b", "/..") && in_cgroup("/../b", "/../..")));
  CHECK((!in_cgroup("/ab", "/a") && !in_cgroup("/../b", "/") && !in_cgroup("/../../b", "/..") &&
         !in_cgroup("", "/")));
}

TEST_CASE("a cgroup namespace is read through the mount that can be reached", "[capture][cgroups]") {
  SimulatedKernel kernel(1);
  use_v2(kernel, "/../..");
  SECTION("its own, over the host's") {
    mount(kernel, "/", "/cg");
    const CgroupHierarchy hierarchy(kernel, "cpu");
    CHECK(hierarchy.folder_of("/app") == "/cg/app");
    CHECK(hierarchy.lineage("/app") == Paths{"/app", "/"});
    CHECK(hierarchy.lineage("/../other").empty());
    CHECK(hierarchy.lineage("/app/..") == Paths{"/app/..", "/app", "/"});

    kernel.files["/cg/cgroup.procs"] = kernel.files["/cg/app/cgroup.procs"] = "";
    kernel.files["/cg/cpu.stat.local"] = kernel.files["/cg/app/cpu.stat.local"] = "throttled_usec 70\n";
    Catalog catalog;
    CpuCgroups cgroups(kernel);
    cgroups.watch("/app");
    const std::vector<Event> readings = cgroups.read(catalog);
    REQUIRE(readings.size() == 1);
    const CgroupStat& reading = *readings[0].as<CgroupStat>();
    CHECK((catalog.name(reading.cgroup) == "/.." && reading.quota_us == 0 && reading.throttled == 70_us));
  }
  SECTION("the host's") {
    kernel.files["/cg/pod/another/cgroup.procs"] = "40000001\n";
    kernel.files["/cg/pod/box/cgroup.procs"] = fmt::format("7\n{}\n", raw(kernel.host().own_pid));
    kernel.files["/cg/pod/cgroup.procs"] = "";
    kernel.files["/cg/pod/cpu.max"] = "20000 100000\n";
    kernel.files["/cg/pod/cpu.stat"] = "nr_periods 3\nnr_throttled 2\nthrottled_usec 90\n";
    const CgroupHierarchy hierarchy(kernel, "cpu");
    CHECK(hierarchy.folder_of("/app") == "/cg/pod/box/app");
    CHECK(hierarchy.path_of("/cg/pod/box/app") == "/app");
    CHECK(hierarchy.lineage("/../another") == Paths{"/../another", "/..", "/../.."});

    Catalog catalog;
    CpuCgroups cgroups(kernel);
    cgroups.watch("/");
    const std::vector<Event> readings = cgroups.read(catalog);
    REQUIRE(readings.size() == 1);
    CHECK(catalog.name(readings[0].as<CgroupStat>()->cgroup) == "/..");
    CHECK(readings[0].as<CgroupStat>()->throttled == 90_us);
  }
}

TEST_CASE("the limits of cgroup v2 are read, with those of the ancestors", "[capture][cgroups]") {
  SimulatedKernel kernel(1);
  use_v2(kernel);
  auto& files = kernel.files;
  files["/cg/pod/memory.max"] = "8192\n";
  files["/cg/pod/memory.high"] = files["/cg/pod/web/memory.max"] = "max\n";
  files["/cg/pod/web/memory.high"] = "4096\n";
  files["/cg/pod/io.max"] = "8:16 rbps=2097152 wbps=max riops=max wiops=120\n";
  files["/cg/pod/io.stat"] =
      "8:0 rbytes=1 wbytes=1 rios=1 wios=1 dbytes=0 dios=0\n8:16 rbytes=10240 wbytes=5 rios=6 wios=7 "
      "dbytes=0 dios=0\n";
  const auto count = [&](int reached, int refaults) {
    files["/cg/pod/memory.events"] = fmt::format("low 0\nhigh 0\nmax {}\noom 0\n", refaults);
    files["/cg/pod/memory.events.local"] = fmt::format("low 0\nhigh 0\nmax {}\noom 0\n", reached);
    files["/cg/pod/memory.stat"] =
        fmt::format("anon 9\nworkingset_refault_anon 2\nworkingset_refault_file {}\n", refaults);
  };
  CgroupLimits limits(kernel);
  count(5, 100);
  CHECK(read_all(limits, "0::/pod/web\n") ==
        Paths{"/pod/web high 4096 0", "/pod max 8192 0", "/pod rbps 2097152 10", "/pod wiops 120 7"});
  count(5, 150);
  CHECK(read_all(limits, "0::/pod\n").at(0) == "/pod max 8192 0");
  count(9, 180);
  CHECK(read_all(limits, "0::/pod\n").at(0) == "/pod max 8192 31");
  CHECK(read_all(limits, "0::/\n").empty());
  CHECK(read_all(limits, "").empty());
}

TEST_CASE("the limits of cgroup v1 are read from their own hierarchies", "[capture][cgroups]") {
  SimulatedKernel kernel(1);
  auto& files = kernel.files;
  files["/proc/self/cgroup"] = "7:blkio:/\n4:memory:/\n0::/\n";
  mount(kernel, "/", "/memory", "memory");
  mount(kernel, "/", "/blkio", "blkio");
  files["/memory/memory.limit_in_bytes"] = "9223372036854771712\n";
  files["/memory/m/memory.limit_in_bytes"] = "8192\n";
  files["/blkio/a/blkio.throttle.read_bps_device"] = "8:16 1\n";
  files["/blkio/a/b/blkio.throttle.write_bps_device"] = "8:16 1048576\n";
  files["/blkio/a/b/blkio.throttle.io_service_bytes"] = "8:16 Read 1024\n8:16 Write 4096\nTotal 5120\n";
  const char* membership = "7:blkio:/a/b\n4:memory:/m\n0::/\n";
  CgroupLimits limits(kernel);
  CHECK(read_all(limits, membership) == Paths{"/m max 8192 0", "/a/b wbps 1048576 4"});
  files["/memory/m/memory.memsw.failcnt"] = "3\n";
  files["/memory/m/memory.stat"] = "workingset_refault_file 1\ntotal_workingset_refault_file 40\n";
  CHECK(read_all(limits, membership).at(0) == "/m max 8192 41");
}

TEST_CASE("readings of limits are for the target's processes, and bounded in number", "[capture][cgroups]") {
  SimulatedKernel kernel(1);
  use_v2(kernel);
  kernel.files["/cg/web/memory.max"] = "8192\n";
  const bool targeted = GENERATE(true, false);
  const int processes = targeted ? 3 : 1100;
  for (int pid = 100; pid < 100 + processes; ++pid) {
    kernel.add_thread(pid, {pid, "worker"}, 'S', 0);
    kernel.files[fmt::format("/proc/{}/cgroup", pid)] = "0::/web\n";
  }
  SessionRequest request{.source = CaptureRequest{.duration = targeted ? 4_s : 100_ms, .kernel = &kernel},
                         .wants = {Feature::wakeups, Feature::limits}};
  if (targeted) request.scope.target.pids = {LocalTid{101}};
  Session session(request);
  std::set<Tid> named;
  std::map<Nanos, std::size_t> rounds;
  for (auto batch = session.next(); !batch.empty(); batch = session.next()) {
    for (const Event& event : batch) {
      if (event.as<LimitStat>() == nullptr) continue;
      named.insert(event.tid);
      ++rounds[event.time];
    }
  }
  CHECK(session.info().features.has(Feature::limits));
  CHECK(named.size() == (targeted ? 1 : 1100));
  CHECK(rounds.begin()->second == (targeted ? 1 : LimitScanner::most_events));
  CHECK(rounds.size() <= 10);
  CHECK(rounds.rbegin()->first - rounds.begin()->first >= (targeted ? 4_s : 100_ms));
}

}  // namespace
}  // namespace tsuite::test
