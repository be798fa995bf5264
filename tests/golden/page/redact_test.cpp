// --redact: what is hidden, what stays, and that no number changes.
#include <algorithm>

#include "common/base/ranges.hpp"
#include "common/event/doubt_table.hpp"
#include "tests/golden/page/ledger.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/recordings.hpp"

namespace tsuite::test {
namespace {

using Words = std::vector<std::string>;

/// The ledger, and a secret in each other kind of event that has room for one.
void tell_secrets(Story& story, bool targeted) {
  Ledger{.targeted = targeted}.tell(story);
  const auto name = [&](std::string_view text) { return story.catalog.intern(text); };
  const auto add = [&](int tid, const Payload& payload, StackId stack = StackId::none) {
    story.events.push_back({.time = 1_us * 1'000'010, .tid = Tid{tid}, .stack = stack, .payload = payload});
  };
  const auto frame = [&](Frame one) {
    return story.catalog.intern(Stack{std::vector{story.catalog.intern(one)}});
  };
  add(31, ThreadInfo{.pid = Tid{30}, .comm = name("secret-1")});
  add(31, Rename{name("secret-1"), name("secret-2")});
  add(31, RuntimeName{name("secret-pool-7")});
  add(11, RuntimeName{name("worker-10.9.8.7-80 /srv/secret/key http://secret.example/a")});
  add(31, CpuSample{.period = 0x7f5ec2e7'0040, .counter = name("probe:secretd:secret_free"), .argument = 1});
  add(32, ThreadInfo{.pid = Tid{32}, .comm = name("ksoftirqd/0")});
  add(31, TaskSample{.object = 0x7f5ec2e7'0040, .reason = name("mutex"), .name = name("main.secretLock")},
      frame(
          {.function = name("main.secretTask"), .space = Frame::Space::jit, .file = name("/src/secret.go")}));
  add(11, TaskSample{.reason = name("mutex"), .name = name("main.ledgerLock")},
      frame({.function = name("JS:*post /home/secret/app.js:12"),
             .module = name("/opt/secret/node"),
             .build_id = name("5ec2e7"),
             .file = name("/home/secret/shop.py"),
             .line = 12}));
  add(11, SocketInfo{.socket = name("tcp [2001:db8::5ec2e7]:40112->[2001:db8::5ec2:e7]:5432")});
  add(11, SocketInfo{.socket = name("unix /run/secret.sock")});
  add(11, SocketInfo{.socket = name("unix @secret")});
  add(11, LimitStat{.cgroup = name("/secret-team")});
  add(-1, CgroupStat{.cgroup = name("/secret-team/other-secret")});
  add(-1, DeviceName{1, name("vg-secret")});
  add(-1, doubt("memory_limit", "2.00 s", "/secret-team", "1 MiB", "64 MiB").for_stream(story.catalog));
  story.add(1'000'020, 3, Exec{Tid{30}, name("/usr/local/secret/secret-daemon")});
  story.add(1'000'020, 3, Other{name("probe_secret:login"), name("user=secret")});
  story.add(1'000'020, 3, Other{name("secret_charge")})
      .add(1'000'020, 3, Other{name("billing:secret_charge")});
  std::ranges::stable_sort(story.events, {}, &Event::time);
}

/// Everything that a redacted recording holds.
std::string redacted_text(const LedgerFile& file, const Words& target = {}) {
  Words words = {"record", "--redact", "-o", "-"};
  const Outcome outcome = file.run(append(words, target));
  REQUIRE(outcome.status == 0);
  const ReadBack read(outcome.out);
  std::string text = spelled_out(read.info) + spelled_out(read.events, read.catalog);
  for (const Event& event : read.events) {
    for (const FrameId frame : read.catalog.stack(event.stack).frames)
      text += read.catalog.name(read.catalog.frame(frame).file);
  }
  return text;
}

TEST_CASE("A redacted recording names only the target and those that it waited for", "[redact]") {
  const bool by_name = GENERATE(false, true);
  Story story;
  tell_secrets(story, !by_name);
  const std::string text = redacted_text(LedgerFile(story), by_name ? Words{"--comm", "work*"} : Words{});
  for (const char* hidden : {"secret", "5ec2", "10.9.8.7", "203.0.113", "password", "/usr/bin"}) {
    const std::size_t at = text.find(hidden);
    CAPTURE(hidden, text.substr(std::min(at, text.size()), 80));
    CHECK(at == std::string::npos);
  }
  CHECK(!contains(text, std::to_string(0x7f5ec2e7'0040)));
  for (const char* kept : {"worker", "flusher", "signer", "ledger_mutex", "post_entry", "sign_batch",
                           "main.ledgerLock", "shop.py", "ksoftirqd/0", "app.js:12", "tcp_recvmsg", ":5432",
                           "pipe:[77]", "its memory limit of 64 MiB"}) {
    CAPTURE(kept);
    CHECK(contains(text, kept));
  }
}

TEST_CASE("With no target, a redacted recording names no thread", "[redact]") {
  const LedgerFile file({.targeted = false});
  const std::string text = redacted_text(file);
  for (const char* hidden : {"secret", "worker", "ledger", "post_entry"}) CHECK(!contains(text, hidden));
  CHECK(contains(file.run({"why", "--redact"}).err, "there is no target"));
}

TEST_CASE("Redaction changes no figure and no finding", "[redact]") {
  const LedgerFile file;
  const TempDir folder;
  const std::string safe = folder.file("safe.data");
  REQUIRE(file.run({"record", "--redact", "-o", safe}).status == 0);
  for (Words words : {Words{"why"}, Words{"offcpu", "--wall"}, Words{"sched", "latency", "--blame"}}) {
    CAPTURE(words);
    const Json plain = file.report(words);
    const Json redacted = run_tsuite(append(words, {"-i", safe, "--format", "json"})).json();
    CHECK(redacted["trace"]["doubts"].has("redacted"));
    CHECK(Json(redacted).set("trace", {}).dump() == Json(plain).set("trace", {}).dump());
  }
  const auto whole_machine = [](const std::string& path) {
    return run_tsuite({"sched", "latency", "-a", "-i", path, "--format", "json"}).json()["total"].dump();
  };
  CHECK(whole_machine(safe) == whole_machine(file.path()));
}

TEST_CASE("A stand-in does not join the target, and a cgroup stays the target", "[redact]") {
  const LedgerFile file({.worker = "thread-pool", .targeted = false});
  CHECK(file.report({"sched", "latency", "--comm", "thread*", "--redact"})["threads"].items().size() == 1);
  CHECK(file.report({"sched", "latency", "--cgroup", "/secret-team", "--redact"})["threads"].items().size() ==
        3);
}

TEST_CASE("A redacted page has no secret, nor has its baseline", "[redact]") {
  Story story;
  tell_secrets(story, true);
  const LedgerFile file(story);
  REQUIRE(contains(file.page({"why"}), "secret-daemon"));
  const std::string page = file.page({"why", "--redact", "--critical-path", "--baseline", file.path()});
  CHECK(!contains(page, "secret"));
  CHECK(contains(page, "held by flusher (12)"));
}

TEST_CASE("A baseline that was redacted on its own is warned of", "[redact]") {
  const LedgerFile file;
  const TempDir folder;
  const std::string safe = folder.file("safe.data");
  REQUIRE(file.run({"record", "--redact", "-o", safe}).status == 0);
  CHECK(contains(file.run({"why", "--baseline", safe}).err, "compare unrelated things"));
  CHECK(!contains(file.run({"why", "--redact", "--baseline", file.path()}).err, "compare unrelated things"));
  CHECK(!contains(run_tsuite({"why", "-i", safe, "--baseline", safe}).err, "compare unrelated things"));
}

TEST_CASE("What cannot wait for the end of the trace refuses --redact", "[redact]") {
  const LedgerFile file;
  const TempDir folder;
  CHECK(file.run({"record", "--redact", "--last", "1s", "-o", folder.file("flight")}).status == 2);
  CHECK(file.run({"sched", "latency", "--redact", "--interval", "1s"}).status == 2);
}

}  // namespace
}  // namespace tsuite::test
