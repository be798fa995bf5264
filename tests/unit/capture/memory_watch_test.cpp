// tsuite's own memory limits in both versions of cgroups, on a simulated kernel's files.
#include "common/capture/memory_watch.hpp"

#include <fmt/core.h>

#include "common/base/limits.hpp"
#include "common/capture/stream/capture_state.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulated_kernel.hpp"

namespace tsuite::test {
namespace {

/// tsuite runs in /pod/tracer. Sizes are in MiB.
class Machine {
 public:
  explicit Machine(bool v2) : v2_(v2) {
    kernel_.files["/proc/self/cgroup"] = v2 ? "0::/pod/tracer\n" : "4:memory:/pod/tracer\n";
    kernel_.files["/proc/self/mountinfo"] =
        fmt::format("37 36 0:33 / /cg rw,relatime - {} cgroup rw,memory\n", v2 ? "cgroup2" : "cgroup");
    for (const char* cgroup : {"/pod", "/pod/tracer"})
      limit_file(cgroup) = v2 ? "max\n" : "9223372036854771712\n";
  }

  void set(const std::string& cgroup, std::size_t limit, std::size_t used, std::size_t cached = 0) {
    limit_file(cgroup) = fmt::format("{}\n", limit * limits::mib);
    file(cgroup, v2_ ? "memory.current" : "memory.usage_in_bytes") = fmt::format("{}\n", used * limits::mib);
    file(cgroup, "memory.stat") = fmt::format("{0}inactive_file {1}\n{0}active_file {1}\n",
                                              v2_ ? "" : "total_", cached * limits::mib / 2);
  }

  /// "/pod 4", with the room that is left, after tsuite has grown by `growth`; empty if there is enough.
  std::string shortage(std::size_t growth = 0) {
    MemoryWatch watch(kernel_, 2);
    hold(10);
    watch.start();
    hold(10 + growth);
    const auto found = watch.check();
    return found ? fmt::format("{} {}", found->cgroup, found->room / limits::mib) : "";
  }

 private:
  std::string& file(const std::string& cgroup, const char* name) {
    return kernel_.files[fmt::format("/cg{}/{}", cgroup, name)];
  }
  std::string& limit_file(const std::string& cgroup) {
    return file(cgroup, v2_ ? "memory.max" : "memory.limit_in_bytes");
  }
  void hold(std::size_t size) {
    kernel_.files["/proc/self/status"] = fmt::format("Name:\ttsuite\nRssAnon:\t{:8} kB\n", size * 1024);
  }

  bool v2_;
  SimulatedKernel kernel_{1};
};

}  // namespace

TEST_CASE("memory is short near the limit of the cgroup or an ancestor", "[capture][memory-watch]") {
  Machine machine(GENERATE(false, true));
  CHECK(machine.shortage(1000).empty());
  machine.set("/pod/tracer", 128, 60);
  CHECK(machine.shortage().empty());
  SECTION("the more the analysis holds, the more its report needs") {
    CHECK(machine.shortage(10).empty());
    CHECK(machine.shortage(40) == "/pod/tracer 68");
  }
  SECTION("others fill the ancestor") {
    machine.set("/pod", 1000, 996);
    CHECK(machine.shortage() == "/pod 4");
  }
  SECTION("cached files make room") {
    machine.set("/pod", 1000, 1000, 300);
    CHECK(machine.shortage(10).empty());
  }
}

TEST_CASE("the bindings of dead threads are dropped, and those of the living kept", "[capture][folding]") {
  KnownThreads known(true);
  known.add(LocalTid{1}, LocalTid{1}, true);
  known.bind(Tid{501}, LocalTid{1});
  for (int id = 2; id < 40'000; ++id) {
    known.add(LocalTid{1}, LocalTid{id}, true);
    known.bind(Tid{500 + id}, LocalTid{id});
    known.remove(LocalTid{1}, LocalTid{id});
  }
  CHECK(known.local_id(Tid{501}) == LocalTid{1});
  CHECK(known.local_id(Tid{502}) == LocalTid::none);
}

}  // namespace tsuite::test
