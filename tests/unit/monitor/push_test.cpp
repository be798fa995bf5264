// Profiles on their way to a strict stand-in for Pyroscope, which decodes them.
#include <fmt/core.h>

#include <ctime>
#include <mutex>

#include "monitor/profiles/pusher.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/monitoring.hpp"
#include "tests/support/story.hpp"

namespace tsuite::monitor {
namespace {

using namespace test;

/// A server runs for 1 ms and sleeps for 2, at each of the stacks.
std::vector<ServiceProfile> profiles_of(const std::vector<std::string>& stacks = {"main;read"}) {
  Story story;
  story.info.wall_time = std::time(nullptr);
  story.thread(7, "server", 7, "/system.slice/web.service").run(0, 0, 7).begin(0);
  std::int64_t now = 0;
  for (const std::string& stack : stacks) {
    story.add(now + 500, 0, CpuSample{1, 1_ms, story.catalog.intern("cpu-clock")}).with_stack("main;parse");
    story.run(now + 1000, 0, 0).with_stack(stack);
    now += 3000;
    story.wake(now, 0, 7).in_interrupt().run(now, 0, 7);
  }
  offcpu::StackTimesAnalysis analysis(story.timeline(), ServiceProfiles::analysis);
  story.end(now).play({&analysis});
  ServiceProfiles profiles(story.timeline(), {});
  profiles.add(analysis.result(), story.timeline().window());
  return profiles.take();
}

class Sender {
 public:
  explicit Sender(const PushSettings& settings)
      : pusher(settings, [this](std::string_view text) {
          const std::lock_guard lock(mutex_);
          log_ += text;
        }) {}

  bool logs(std::string_view text) {
    return eventually([&] {
      const std::lock_guard lock(mutex_);
      return contains(log_, text);
    });
  }
  /// Whether all were accepted.
  bool deliver(const std::vector<ServiceProfile>& profiles) {
    pusher.push(profiles, "host-1");
    eventually([&] { return pusher.counts().done + pusher.counts().failed == profiles.size(); });
    const std::lock_guard lock(mutex_);
    UNSCOPED_INFO(log_);
    return pusher.counts().done == profiles.size();
  }

 private:
  std::mutex mutex_;
  std::string log_;

 public:
  Pusher pusher;
};

TEST_CASE("A service's two profiles arrive with their labels, tenant and credentials", "[monitor][push]") {
  if (!have_program("python3")) return;
  const auto [secret, header] = GENERATE(table<std::string, std::string>(
      {{"user:pass\n", "Basic dXNlcjpwYXNz"}, {"token-1\n", "Bearer token-1"}}));
  const TempDir folder;
  const PyroscopeStandIn server;
  REQUIRE(Sender({server.url() + "/", "team-a", folder.write("secret", secret)}).deliver(profiles_of()));
  const std::vector<Json> got = server.profiles();
  REQUIRE(got.size() == 2);
  CHECK(got[0]["labels"].dump() ==
        R"({"__name__":"process_cpu","service_name":"web.service","hostname":"host-1",)"
        R"("cgroup":"/system.slice/web.service","unit":"web.service"})");
  CHECK(got[0]["type"].text() == "cpu:nanoseconds:cpu:nanoseconds");
  CHECK(got[0]["stacks"].dump() == R"({"server;main;parse":1000000})");
  CHECK(got[1]["labels"]["__name__"].text() == "off_cpu");
  CHECK(got[1]["stacks"].dump() == R"({"server;main;read":2000000})");
  CHECK(got[1]["duration_ns"].integer() == 3'000'000);
  CHECK(got[1]["tenant"].text() == "team-a");
  CHECK(got[1]["authorization"].text() == header);
}

TEST_CASE("A profile is cut to the server's limits, and keeps its total", "[monitor][push]") {
  if (!have_program("python3")) return;
  const auto [count, name_length] = GENERATE(table<int, std::size_t>({{17'000, 0}, {2000, 3000}}));
  std::vector<std::string> stacks(1, "main");
  for (int depth = 0; depth < 1200; ++depth) stacks[0] += ";recurse";
  while (std::ssize(stacks) < count)
    stacks.push_back(fmt::format("main;f{}{}", stacks.size(), std::string(name_length, 'x')));
  const PyroscopeStandIn server;
  REQUIRE(Sender({server.url()}).deliver(profiles_of(stacks)));
  const Json off_cpu = server.profiles().at(1);
  const std::int64_t named = off_cpu["samples"].integer() - 1;
  CHECK(named >= count / 2);
  CHECK(off_cpu["stacks"]["[other stacks]"].integer() == (count - named) * 2'000'000);
  CHECK(contains(off_cpu["stacks"].dump(), "server;[truncated];recurse"));
}

TEST_CASE("A push is tried again after an outage, and not after a refusal", "[monitor][push]") {
  if (!have_program("python3")) return;
  const std::string status = GENERATE("503", "429", "401");
  const PyroscopeStandIn server({"--refuse", status, "1"});
  Sender sender({server.url()});
  CHECK(sender.deliver(profiles_of()) == (status != "401"));
  CHECK(sender.logs("HTTP " + status + " not now"));
  CHECK(server.profiles().size() == (status == "401" ? 0 : 2));
}

TEST_CASE("A server that hangs costs old profiles, and holds up neither the caller nor the exit",
          "[monitor][push]") {
  if (!have_program("python3")) return;
  const PyroscopeStandIn server({"--hang"});
  const Nanos began = monotonic_now();
  {
    Sender sender({server.url()});
    const ServiceProfile large{.service = "web", .pprof = std::string(1 << 20, 'x')};
    sender.pusher.push(std::vector(10, large), "host-1");
    CHECK(sender.pusher.counts().dropped >= 4);
    CHECK(sender.pusher.counts().done == 0);
  }
  CHECK(monotonic_now() - began < 25_s);  // A request may take 30 s.
}

TEST_CASE("A server's certificate and name are verified", "[monitor][push]") {
  if (!have_program("python3") || !have_program("openssl")) return;
  const TempDir folder;
  const std::string certificate = folder.file("certificate");
  const std::string address = GENERATE("127.0.0.1", "127.0.0.2");
  REQUIRE(run({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
               "subjectAltName=IP:" + address, "-keyout", folder.file("key"), "-out", certificate})
              .status == 0);
  const PyroscopeStandIn server({"--tls", certificate, folder.file("key")});
  const bool trusted = GENERATE(true, false);
  Sender sender({.url = server.url("https"), .authorities_file = trusted ? certificate : ""});
  if (trusted && address == "127.0.0.1") {
    CHECK(sender.deliver(profiles_of()));
  } else {
    sender.pusher.push(profiles_of(), "host-1");
    CHECK(sender.logs("certificate"));
    CHECK(server.profiles().empty());
  }
}

}  // namespace
}  // namespace tsuite::monitor
