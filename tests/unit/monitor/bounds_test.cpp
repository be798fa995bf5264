// The names that a monitor gives, and the bounds that it keeps to.
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <future>

#include "common/base/error.hpp"
#include "monitor/incidents/stall_limit.hpp"
#include "monitor/io/folder.hpp"
#include "monitor/io/http_server.hpp"
#include "monitor/io/worker.hpp"
#include "monitor/metrics/roster.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/monitoring.hpp"

namespace tsuite::monitor {
namespace {

using namespace test;

TEST_CASE("A cgroup's path tells its unit, container and pod", "[monitor]") {
  const std::string id = "3f4a" + std::string(60, 'c');
  const std::string uid = "0a1b2c3d-1111-2222-3333-444455556666";
  const std::string slice = "kubepods-burstable-pod0a1b2c3d_1111_2222_3333_444455556666.slice";
  const auto told = [](const std::string& path) {
    const CgroupIdentity identity = identify_cgroup(path);
    return fmt::format("{}|{}|{}", identity.unit, identity.container_id, identity.pod_uid);
  };
  CHECK(told("/") == "||");
  CHECK(told("/system.slice/nginx.service/worker") == "nginx.service||");
  CHECK(told("/user.slice/user-1000.slice/user@1000.service/app.slice/editor.scope") == "editor.scope||");
  CHECK(told("/docker/" + id) == "|" + id + "|");
  CHECK(told("/system.slice/docker-" + id + ".scope") == "docker-" + id + ".scope|" + id + "|");
  CHECK(told("/kubepods/burstable/pod" + uid + "/" + id) == "|" + id + "|" + uid);
  CHECK(told("/kubepods.slice/" + slice + "/crio-" + id + ".scope").ends_with("|" + id + "|" + uid));
  CHECK(told("/kubepods.slice/" + slice + "/crio-conmon-" + id + ".scope").ends_with("||" + uid));
  CHECK(told("/system.slice/" + slice + ":cri-containerd:" + id) == "|" + id + "|" + uid);
  CHECK(told("/podcasts/abc123") == "||");
  CHECK(service_of("/system.slice/nginx.service", GroupBy::cgroup) == "nginx.service");
  CHECK(service_of("/docker/" + id, GroupBy::cgroup) == "container-3f4acccccccc");
}

std::string listing(const Roster<int>& roster) {
  std::string text;
  roster.for_each([&](const std::string& name, int value) { text += fmt::format("{}={} ", name, value); });
  return text;
}

TEST_CASE("A roster keeps the busiest names, and ends the dead", "[monitor]") {
  Roster<int> roster(2);
  for (const char* name : {"a", "b", "c", "other"}) ++roster.at(name, name[0] == 'a' ? 9_ms : 5_ms);
  CHECK(listing(roster) == "a=1 b=1 other=2 ");
  ++roster.at("d", 8_ms);
  CHECK(listing(roster) == "a=1 b=1 other=3 ");
  ++roster.at("d", 11_ms);
  CHECK(listing(roster) == "a=1 d=1 other=3 ");
  for (int period = 0; period < Roster<int>::lingering_periods; ++period) roster.age({"a"});
  CHECK(listing(roster) == "a=1 d=1 other=3 ");
  roster.age({"a"});
  CHECK(listing(roster) == "a=1 other=3 ");
}

TEST_CASE("Of a storm of stalls a few are kept, and so is a far longer one", "[monitor]") {
  StallLimit limit(30);
  int kept = 0;
  for (int second = 0; second < 3600; ++second) kept += limit.admit(1_s * second, 100_ms) ? 1 : 0;
  CHECK(kept == 34);
  CHECK_FALSE(limit.admit(3599_s, 150_ms));
  CHECK(limit.admit(3599_s, 3_s));
  CHECK_FALSE(limit.admit(3599_s, 3_s));
}

TEST_CASE("An archive drops its oldest files, those of earlier runs too, and no others", "[monitor]") {
  const TempDir folder;
  folder.write("stall-notes.data", "mine");
  folder.write(".tsuite-1.part", "half");
  const std::string block(4096, 'x');
  const auto open = [&] { return Archive({folder.path(), 3 * block.size()}, "stall", ".data"); };
  CHECK(open().add(1_s, "../a b\n", block) == folder.file("stall-19700101T000001.000Z-.._a_b_.data"));
  Archive archive = open();
  for (const Nanos time : {2_s, 3_s, 3_s}) archive.add(time, "web", block);
  CHECK_THROWS_AS(archive.add(4_s, "huge", std::string(4 * block.size(), 'x')), Error);
  std::vector<std::string> names = list_directory(folder.path());
  std::ranges::sort(names);
  CHECK(names == std::vector<std::string>{"stall-19700101T000002.000Z-web.data",
                                          "stall-19700101T000003.000Z-web.2.data",
                                          "stall-19700101T000003.000Z-web.data", "stall-notes.data"});
}

TEST_CASE("A file replaces a link of its name, and is not written through it", "[monitor]") {
  const TempDir folder;
  const std::string precious = folder.write("precious", "mine");
  REQUIRE(symlink(precious.c_str(), folder.file("out").c_str()) == 0);
  Folder(folder.path()).write("out", "new", 0644);
  CHECK(read_file(precious) == "mine");
  CHECK(read_file(folder.file("out")) == "new");
}

TEST_CASE("A worker that is stuck drops its oldest jobs, and counts them", "[monitor]") {
  std::promise<void> entered;
  std::promise<void> released;
  std::string done;
  std::string log;
  {
    Worker worker("worker", 20, [&](std::string_view text) { log += text; });
    worker.post({[&] {
      entered.set_value();
      released.get_future().wait();
      throw Error("the disk is gone");
    }});
    entered.get_future().wait();
    for (const char name : std::string("abcde")) worker.post({[&, name] { done += name; }, 10, 2});
    CHECK(worker.counts().dropped == 6);
    released.set_value();
  }
  CHECK(done == "de");
  CHECK(log == "warning: the disk is gone");
}

struct Served {
  explicit Served(Nanos patience = 30_s)
      : server("127.0.0.1:0", {{"/page", [] { return HttpServer::Reply{.body = "hello"}; }}}, patience) {}
  std::string status_of(const std::string& request) const {
    const std::string reply = http_exchange(port, request);
    return reply.empty() ? "" : reply.substr(9, 3);
  }

  HttpServer server;
  int port = port_in(server.address());
};

TEST_CASE("The server has only its own pages, and reads no large request", "[monitor][http]") {
  const Served served;
  CHECK(http_get(served.port, "/page?x=1") == "hello");
  CHECK(served.status_of("GET / HTTP/1.0\r\n\r\n") == "404");
  CHECK(served.status_of("GET /page/../page HTTP/1.0\r\n\r\n") == "404");
  CHECK(served.status_of("POST /page HTTP/1.1\r\nHost: a\r\nContent-Length: 999999999\r\n\r\n") == "405");
  const std::string filler(HttpServer::most_request_bytes, 'x');
  CHECK(served.status_of("GET /page HTTP/1.0\r\nFiller: " + filler + "\r\n\r\n") != "200");
  CHECK(http_get(served.port, "/page") == "hello");
  CHECK_THROWS_WITH(HttpServer(served.server.address(), {}),
                    "cannot listen on " + served.server.address() + ": Address already in use");
}

TEST_CASE("The server refuses a client's surplus connections", "[monitor][http]") {
  const Served served;
  std::vector<Fd> idle;
  while (idle.size() < HttpServer::most_connections_of_a_client) idle.push_back(connect_to(served.port));
  CHECK(http_get(served.port, "/page").empty());
  idle.clear();
  CHECK(eventually([&] { return http_get(served.port, "/page") == "hello"; }));
}

TEST_CASE("The server refuses everyone's surplus connections", "[monitor][http]") {
  const Served served;
  std::vector<Fd> idle;
  for (unsigned count = 0; count < HttpServer::most_connections; ++count)
    idle.push_back(connect_to(served.port, 2 + count / HttpServer::most_connections_of_a_client));
  CHECK(http_get(served.port, "/page").empty());
  idle.pop_back();
  CHECK(eventually([&] { return http_get(served.port, "/page") == "hello"; }));
}

TEST_CASE("The server answers HEAD with no body, and nonsense with 400", "[monitor][http]") {
  const Served served;
  const std::string reply = http_exchange(served.port, "HEAD /page HTTP/1.1\r\nHost: a\r\n\r\n");
  CHECK(reply.starts_with("HTTP/1.1 200 OK\r\n"));
  CHECK(contains(reply, "\r\nContent-Length: 5\r\n"));
  CHECK(reply.ends_with("\r\n\r\n"));
  CHECK(served.status_of("\x16\x03\x01 hello\r\n\r\n") == "400");
}

TEST_CASE("The server cuts off a request that trickles in", "[monitor][http]") {
  const Served served(300_ms);
  const Fd slow = connect_to(served.port);
  const Nanos began = monotonic_now();
  while (send(slow.get(), "G", 1, MSG_NOSIGNAL) == 1 && monotonic_now() - began < 20_s) sleep_for(50_ms);
  CHECK(monotonic_now() - began < 20_s);
}

TEST_CASE("The server listens only on an address that is spelled out", "[monitor][http]") {
  for (const char* address : {"", "0", ":0", "127.1:0", "127.0.0.1", "127.0.0.1:70000", "::1:0"}) {
    CAPTURE(address);
    CHECK_THROWS_AS(HttpServer(address, {}), UsageError);
  }
}

}  // namespace
}  // namespace tsuite::monitor
