#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "common/base/ranges.hpp"
#include "common/base/strings.hpp"
#include "tests/live/why/findings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/monitoring.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

Words joined(Words first, const Words& rest) { return append(first, rest); }

std::string id(const Process& process) { return std::to_string(process.pid()); }

/// A part of the workload, once it is ready.
struct Part : Process {
  explicit Part(const Words& words, const Words& prefix = {})
      : Process(joined(joined(prefix, {workload("why_network")}), words)) {
    await("\n");
  }
  std::string port() const { return std::string(trim(std::string_view(out()).substr(5))); }
};

Json why(const Words& options, const Words& prefix = {}) {
  return run(joined(prefix, tsuite_command(joined({"why", "-d", "1", "--format", "json"}, options)))).json();
}

Json chief_finding(const Json& report) {
  const std::vector<Json> findings = own_findings(report);
  if (findings.empty())
    throw std::runtime_error("no finding, with " + report["threads"].dump().substr(0, 2000));
  return findings.front();
}

double held_share(const Json& report) {
  const Json thread = report["threads"].items().at(0);
  return thread["held_ns"].number() / thread["wall_ns"].number();
}

struct Service {
  Part store{{"store", "locked", "127.0.0.1"}};
  Part relay{{"relay", "127.0.0.1", store.port()}};
};

TEST_CASE("a client's pid leads over TCP and epoll to a lock's holder", "[why][network]") {
  if (!can_trace()) return;
  const std::string how = GENERATE("read", "poll", "anew");
  const Service service;
  Part caller({"caller", how, "127.0.0.1", service.relay.port()});
  const Json report = why({"-p", id(caller)});
  const Json finding = chief_finding(report);
  INFO(how << finding.dump());
  CHECK(finding["kind"].text() == "lock");
  CHECK(finding["culprit"]["comm"].text() == "janitor");
  CHECK(contains(finding["advice"].text(), "--follow"));
  caller.signal(SIGTERM);
  CHECK(held_share(report) == Approx(std::stod(caller.wait().err)).margin(0.2));
}

TEST_CASE("--follow gives the functions of the processes in a chain, and no rows", "[why][network]") {
  if (!can_trace()) return;
  const Service service;
  const Part caller({"caller", "read", "127.0.0.1", service.relay.port()});
  const TempDir folder;
  const std::string file = folder.file("followed.data");
  REQUIRE(run_tsuite({"record", "--follow", "-p", id(caller), "-d", "1", "-o", file}).status == 0);
  for (const Json& report :
       {why({"--follow", "-p", id(caller)}), run_tsuite({"why", "-i", file, "--format", "json"}).json()}) {
    const Json finding = chief_finding(report);
    INFO(finding.dump());
    CHECK(finding["object"].text() == "shelf_mutex");
    CHECK(contains(finding["stack"].dump(), "reach_shelf"));
    CHECK(contains(finding["culprit"]["stack"].dump(), "dust_shelf"));
    CHECK(!contains(finding["advice"].text(), "--follow"));
    CHECK(report["threads"].items().size() == 1);
  }
  CHECK(run_tsuite({"why", "--follow", "-i", file}).status == 2);
}

TEST_CASE("--follow finds a server that is first asked during the trace", "[why][network]") {
  if (!can_trace()) return;
  const Part store({"store", "slow", "127.0.0.1"});
  const TempDir folder;
  const std::string file = folder.file("report.json");
  run_tsuite({"why", "--follow", "-d", "3", "-o", file, "--", workload("why_network"), "caller", "read",
              "127.0.0.1", store.port()});
  const Json finding = chief_finding(Json::parse(read_file(file).value()));
  INFO(finding.dump());
  CHECK(finding["kind"].text() == "slow-peer");
  CHECK(contains(finding["culprit"]["stack"].dump(), "ponder"));
}

TEST_CASE("idle servers, a subscriber and a kept-alive connection are not held up", "[why][network]") {
  if (!can_trace()) return;
  const Part store({"store", "quick", "127.0.0.1"});
  const Part relay({"relay", "127.0.0.1", store.port()});
  const Part kept({"caller", "once", "127.0.0.1", relay.port()});
  const Part news({"store", "news", "127.0.0.1"});
  const Part subscriber({"caller", "listen", "127.0.0.1", news.port()});
  const Json report = why({"-p", join({id(store), id(relay), id(kept), id(news), id(subscriber)}, ",")});
  INFO(report["findings"].dump());
  CHECK(own_findings(report).empty());
}

TEST_CASE("a server that never replies is named", "[why][network]") {
  if (!can_trace()) return;
  const Part store({"store", "mute", "127.0.0.1"});
  const Part caller({"caller", "read", "127.0.0.1", store.port()});
  const Json finding = chief_finding(why({"-p", id(caller)}));
  CHECK(finding["kind"].text() == "slow-peer");
  CHECK(contains(finding["summary"].text(),
                 fmt::format("store ({}) at 127.0.0.1:{}", id(store), store.port())));
}

/// Two network namespaces, joined by veth. They go away with their processes.
class Wire {
 public:
  Wire() {
    for (const Process* end : {&near_, &far_}) end->await("made");
    works =
        run(joined(near(),
                   {"ip", "link", "add", "near", "type", "veth", "peer", "name", "far", "netns", id(far_)}))
                .status == 0 &&
        run(joined(near(), {"sh", "-c", "ip addr add 192.0.2.1/24 dev near && ip link set near up"}))
                .status == 0 &&
        run(joined(far(),
                   {"sh", "-c", "ip addr add 192.0.2.2/24 dev far && ip link set far addrgenmode none up"}))
                .status == 0;
    if (!works) skip("veth devices cannot be made");
  }
  static bool possible() {
    return can_trace() && have_program("ip") && have_program("nsenter") && have_program("unshare");
  }
  Words near() const { return {"nsenter", "-n", "-t", id(near_)}; }
  Words far() const { return {"nsenter", "-n", "-t", id(far_)}; }
  /// Makes what the first CPU sends arrive by an interrupt on the second.
  bool steer() const {
    const Words command{"unshare", "-m", "sh", "-c",
                        "mount -t sysfs none /sys && echo 2 >/sys/class/net/near/queues/rx-0/rps_cpus"};
    const bool steered = run(joined(near(), command)).status == 0;
    if (!steered) skip("packets cannot be steered to a second CPU");
    return steered;
  }

  bool works = false;

 private:
  Process near_{{"unshare", "-n", "sh", "-c", "echo made; exec sleep 600"}};
  Process far_{{"unshare", "-n", "sh", "-c", "echo made; exec sleep 600"}};
};

TEST_CASE("a chain crosses veth into another namespace", "[why][network]") {
  if (!Wire::possible()) return;
  const Wire wire;
  if (!wire.works) return;
  const Part store({"store", "slow", "192.0.2.2"}, wire.far());
  const Part caller({"caller", "poll", "192.0.2.2", store.port()}, wire.near());
  const Json finding = chief_finding(why({"-p", id(caller)}));
  INFO(finding.dump());
  CHECK(finding["kind"].text() == "slow-peer");
  CHECK(finding["culprit"]["pid"].number() == store.pid());
  CHECK(finding["culprit"]["doing"].text() == "sleep");
}

/// A PID namespace hides the server. If its packets also come from an interrupt, it might as well be on
/// another machine.
std::string remote_summary(const Wire& wire, const Part& store) {
  const TempDir folder;
  const std::string file = folder.file("report.json");
  run(joined(joined(wire.near(), {"unshare", "-pf", "--mount-proc"}),
             tsuite_command({"why", "-d", "2", "-o", file, "--", workload("why_network"), "caller", "read",
                             "192.0.2.2", store.port()})));
  const Json finding = chief_finding(Json::parse(read_file(file).value()));
  INFO(finding.dump());
  CHECK(finding["kind"].text() == "remote");
  CHECK(finding["object"].text() == "192.0.2.2:" + store.port());
  return finding["summary"].text();
}

TEST_CASE("a slow peer is named by its address", "[why][network]") {
  if (!Wire::possible() || !have_program("taskset")) return;
  const Wire wire;
  if (!wire.works || !wire.steer()) return;
  const Part store({"store", "slow", "192.0.2.2"}, joined(wire.far(), {"taskset", "1"}));
  const std::string summary = remote_summary(wire, store);
  INFO(summary);
  CHECK(contains(summary, "a slow peer at"));
}

TEST_CASE("the monitor counts waits for a slow peer between its readings of sockets", "[monitor][network]") {
  if (!Wire::possible() || !have_program("taskset") || emulated()) return;
  const Wire wire;
  if (!wire.works || !wire.steer()) return;
  const Part store({"store", "slow", "192.0.2.2"}, joined(wire.far(), {"taskset", "1"}));
  const TempDir folder;
  const std::string file = folder.file("tsuite.prom");
  const char* how = GENERATE("read", "poll");
  const std::string script =
      fmt::format("{} caller {} 192.0.2.2 {} & until [ -e stop ]; do sleep 0.1; done; kill $!; wait",
                  workload("why_network"), how, store.port());
  Process monitor(joined(joined(wire.near(), {"unshare", "-pf", "--mount-proc"}),
                         tsuite_command({"monitor", "--textfile", file, "--interval", "500ms", "--", "sh",
                                         "-c", script})),
                  "", folder.path());
  std::string page;
  const auto passes = [&](const char* name, const char* label, double value) {
    return eventually([&] { return metric(page = read_file(file).value_or(""), name, {label}) > value; });
  };
  CHECK(passes("tsuite_held_seconds_total", "remote", 0));
  const std::string first = page;
  CHECK(passes("tsuite_traced_seconds_total", "", metric(first, "tsuite_traced_seconds_total") + 3));
  folder.write("stop", "");
  const Outcome outcome = monitor.wait();
  const auto growth = [&](const char* name, const char* label) {
    return metric(page, name, {label}) - metric(first, name, {label});
  };
  INFO(how << '\n' << outcome.err << page);
  const double waited =
      growth("tsuite_blocked_seconds_total", how == std::string("read") ? "network" : "poll");
  CHECK(waited > 1);
  // The wait that is open at each interval's end has no waker yet.
  CHECK(growth("tsuite_held_seconds_total", "remote") > 0.8 * waited);
}

TEST_CASE("a slow link is not taken for a slow peer", "[why][network]") {
  if (!Wire::possible() || !have_program("tc")) return;
  const Wire wire;
  if (!wire.works) return;
  const Part store({"store", "quick", "192.0.2.2"}, wire.far());
  const Words limit{"tc",   "qdisc", "add",   "dev", "far",   "root", "tbf",
                    "rate", "6kbit", "burst", "110", "limit", "10000"};
  if (run(joined(wire.far(), limit)).status != 0) return skip("this kernel has no tbf");
  const std::string summary = remote_summary(wire, store);
  INFO(summary);
  CHECK(!contains(summary, "slow peer"));
}

TEST_CASE("nginx in front of a slow upstream is not blamed", "[why][network]") {
  if (!Wire::possible() || !have_program("nginx")) return;
  // In a namespace of its own, any port is free.
  const Wire wire;
  if (!wire.works) return;
  REQUIRE(run(joined(wire.near(), {"ip", "link", "set", "lo", "up"})).status == 0);
  const Part store({"store", "slow", "127.0.0.1"}, wire.near());
  const TempDir folder;
  const std::string settings = folder.write("nginx.conf", fmt::format(R"(
    daemon off; pid nginx.pid; error_log stderr notice; events {{}}
    http {{
      access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
      server {{ listen 127.0.0.1:8080; location / {{ proxy_pass http://127.0.0.1:{}; }} }}
    }})",
                                                                      store.port()));
  const Process nginx(joined(wire.near(), {"nginx", "-e", "stderr", "-p", folder.path(), "-c", settings}));
  nginx.await("start worker process ");
  const Part caller({"caller", "read", "127.0.0.1", "8080"}, wire.near());
  for (const std::string& target : {id(caller), id(nginx)}) {
    const Json finding = chief_finding(why({"-p", target}));
    INFO(finding.dump());
    CHECK(finding["kind"].text() == "slow-peer");
    CHECK(finding["culprit"]["comm"].text() == "store");
    CHECK(finding["culprit"]["doing"].text() == "sleep");
  }
}

}  // namespace
}  // namespace tsuite::test
