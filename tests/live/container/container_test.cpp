// The main commands, with a service in a container: its own PID, mount and cgroup namespaces, and its own
// root.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "common/linux/proc.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/live.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

/// Only the libraries are the host's. The service is process 1, from a path that the host does not have, and
/// tracefs is not mounted.
constexpr const char* set_up = R"(set -e
  mount -t tmpfs tmpfs "$0"; cd "$0"; mkdir app dev old proc sys tmp usr
  cp "$1" app/ledger; touch app/tsuite; mount --bind "$2" app/tsuite
  mount -o bind,ro /usr usr; for name in bin sbin lib lib64; do ln -s usr/$name $name; done
  mount --rbind /dev dev; mount -t proc proc proc; mount -t sysfs sysfs sys
  mount --rbind /sys/fs/cgroup sys/fs/cgroup
  PATH=/usr/sbin:/usr/bin; pivot_root . old; cd /; umount -l /old
  echo ready; TMPDIR=/tmp exec /app/ledger 600)";

class Container {
 public:
  static bool available() {
    return can_trace() && Cgroup::available() && have_program("unshare") && have_program("nsenter") &&
           have_program("mount");
  }

  Container() {
    runtime_.await("ready");
    REQUIRE(eventually([&] { return list_threads(service()).size() > 4; }));
  }

  /// As the host knows it.
  LocalTid service() const { return with_descendants({LocalTid{runtime_.pid()}}).at(1); }

  Outcome run_inside(const Words& arguments) const {
    Words words{"nsenter",  "--target",   std::to_string(raw(service())), "--pid", "--mount",
                "--cgroup", "/app/tsuite"};
    append(words, arguments);
    return run(cgroup.command(words));
  }

  const Cgroup cgroup;

 private:
  TempDir root_;
  Process runtime_{
      cgroup.command_in_namespace({"unshare", "--pid", "--fork", "--kill-child", "sh", "-c", set_up,
                                   root_.path(), workload("demo_service"), tsuite_program()},
                                  true)};
};

bool any_has(const Json& rows, std::string_view key, std::string_view text) {
  return std::ranges::any_of(rows.items(), [&](const Json& row) { return contains(row[key].dump(), text); });
}

TEST_CASE("A container's service is explained from inside it, and from the host", "[container]") {
  if (!Container::available()) return;
  const Container container;
  const std::string place = GENERATE("inside", "host, by pid", "host, by cgroup");
  CAPTURE(place);
  const bool inside = place == "inside";
  const int pid = inside ? 1 : raw(container.service());
  const auto tsuite = [&](const Words& words) {
    return inside ? container.run_inside(words) : run_tsuite(words);
  };
  const auto traced = [&](Words words) {
    append(words, place == "host, by cgroup" ? Words{"--cgroup", container.cgroup.folder()}
                                             : Words{"-p", std::to_string(pid)});
    append(words, Words{"-d", emulated() ? "3" : "1"});
    return tsuite(words);
  };

  const Json latency = traced({"sched", "latency", "--format", "json"}).json();
  int workers = 0;
  for (const Json& thread : latency["threads"].items()) {
    if (!thread["comm"].text().starts_with("worker-")) continue;
    ++workers;
    CHECK(thread["pid"].integer() == pid);
    CHECK(thread["switches"].integer() > 0);
  }
  CHECK(workers == 4);

  const Json why = traced({"why", "--format", "json"}).json();
  CAPTURE(why["findings"].dump());
  CHECK(std::ranges::any_of(why["findings"].items(), [&](const Json& finding) {
    return contains(finding["summary"].text(), "ledger_mutex in post_entry, held") &&
           finding["culprit"]["pid"].integer() == pid;
  }));
  CHECK(any_has(traced({"lock", "report", "--format", "json"}).json()["locks"], "name", "ledger_mutex"));
  CHECK(contains(traced({"offcpu"}).out, ";serve;await_request;"));
  CHECK(contains(traced({"cpu", "report", "--format", "folded"}).out, "encode"));

  const TempDir folder;
  const std::string file = inside ? "/tmp/tsuite.data" : folder.file("tsuite.data");
  REQUIRE(traced({"record", "-o", file}).status == 0);
  CHECK(contains(tsuite({"offcpu", "-i", file}).out, ";serve;await_request;"));
}

TEST_CASE("A container's quota is found from inside it, and from the host", "[container]") {
  if (!Container::available()) return;
  const Container container;
  const Json checkup = container.run_inside({"doctor", "--format", "json"}).json();
  CHECK(any_has(checkup["checks"], "detail", "in a PID namespace"));

  container.cgroup.set_quota(emulated() ? 50_ms : 10_ms);
  const bool inside = GENERATE(true, false);
  const Words words{"why",
                    "--format",
                    "json",
                    "-d",
                    emulated() ? "4" : "2",
                    "-p",
                    inside ? "1" : std::to_string(raw(container.service()))};
  const Json findings = (inside ? container.run_inside(words) : run_tsuite(words)).json()["findings"];
  CAPTURE(inside, findings.dump());
  CHECK(any_has(findings, "kind", "quota"));
}

}  // namespace
}  // namespace tsuite::test
