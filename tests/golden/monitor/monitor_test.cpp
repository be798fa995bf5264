// The monitor on recordings, whose every figure is known.
#include <fmt/core.h>

#include "common/base/strings.hpp"
#include "monitor/io/http_server.hpp"
#include "tests/golden/periods/contention.hpp"
#include "tests/golden/sched/stories.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"
#include "tests/support/monitoring.hpp"

namespace tsuite::test {
namespace {

std::string page_of(const Story& story, std::vector<std::string> options = {}) {
  const TempDir folder;
  options.insert(options.begin(), {"monitor", "--interval", "100ms", "--textfile", folder.file("out.prom")});
  const Outcome outcome = run_on(story, options);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(list_directory(folder.path()).size() == 1);
  return read_file(folder.file("out.prom")).value();
}

void check_with_promtool(const std::string& page) {
  if (!have_program("promtool")) return;
  const Outcome outcome = run({"promtool", "check", "metrics"}, page);
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == 0);
}

TEST_CASE("A delay across periods is one delay, behind the neighbour that ran", "[monitor]") {
  Story story;
  story.thread(1, "server", 1, "/system.slice/web.service")
      .thread(2, "hog", 2, "/system.slice/batch.service");
  story.run(0, 0, 1).begin(0).run(50'000, 0, 2, TaskState::preempted).run(280'000, 0, 1, TaskState::dead);
  const std::string page = page_of(story.end(400'000));
  const std::string web = R"(cgroup="/system.slice/web.service",unit="web.service")";
  CHECK(contains(page,
                 "\ntsuite_delay_seconds_total{" + web +
                     R"(,cause="thread",behind="/system.slice/batch.service",behind_unit="batch.service"})"
                     " 0.23\n"));
  CHECK(metric(page, "tsuite_runqueue_delay_seconds_count", {web}) == 1);
  CHECK(metric(page, "tsuite_runqueue_delay_seconds_sum", {web}) == 0.23);
  CHECK(metric(page, "tsuite_runqueue_delay_seconds_bucket", {web, R"(le="0.1")"}) == 0);
  CHECK(metric(page, "tsuite_runqueue_delay_seconds_bucket", {web, R"(le="0.25")"}) == 1);
  CHECK(metric(page, "tsuite_held_seconds_total", {web, R"(kind="run-queue")"}) == 0.23);
  CHECK(metric(page, "tsuite_running_seconds_total", {web}) == 0.17);
  CHECK(metric(page, "tsuite_traced_seconds_total") == 0.4);
  CHECK(metric(page_of(story, {"--by", "comm"}), "tsuite_delay_seconds_total",
               {R"({comm="server",cause="thread",behind="hog"})"}) == 0.23);
  check_with_promtool(page);
}

TEST_CASE("Hold-ups count by kind however small, and sleep by reason", "[monitor]") {
  Contention story;
  story.stall(10, 11);
  story.stall(180, 250);
  story.run(Contention::at(260), 1, 0).with_stack("main;rest;do_nanosleep_[k]").end(Contention::at(300));
  story.add(Contention::at(290), 0, Lost{{1290_ms, 1300_ms}, 7});
  const std::string page = page_of(story);
  CHECK(metric(page, "tsuite_blocked_seconds_total", {R"(reason="user-lock")"}) == 0.071);
  CHECK(metric(page, "tsuite_blocked_seconds_total", {R"(reason="sleep")"}) > 0);
  CHECK(metric(page, "tsuite_held_seconds_total", {R"(kind="lock")"}) == 0.071);
  CHECK(metric(page, "tsuite_held_seconds_total") == 0.071);
  CHECK(metric(page, "tsuite_lost_events_total") == 7);
  CHECK(metric(page, "tsuite_unknown_seconds_total") >= 0.01);
}

TEST_CASE("Names stay text in labels", "[monitor]") {
  Story story;
  story.thread(1, "a\"} 1\nevil\\", 1).thread(2, "\xff\x1b[2J", 2).thread(3, "\\xff\\x1b[2J", 3);
  story.run(0, 0, 1).begin(0).run(10, 0, 2, TaskState::preempted).run(20, 0, 3).run(30, 0, 1).end(40);
  const std::string page = page_of(story, {"--by", "comm"});
  CHECK(contains(page, R"({comm="a\"} 1\\x0aevil\\")"));
  CHECK(metric(page, "tsuite_running_seconds_total", {R"(comm="\\xff\\x1b[2J")"}) == 0.00002);
  CHECK(page.find_first_of("\xff\x1b") == std::string::npos);
  check_with_promtool(page);
}

TEST_CASE("Groups past the limit are summed as other, and a dead one's series end", "[monitor]") {
  Story story;
  story.run(0, 0, 0).begin(0);
  std::int64_t now = 0;
  for (int tid = 1; tid <= 5; ++tid) story.thread(tid, "job", tid, fmt::format("/job-{}", tid));
  for (int tid = 1; tid <= 5; now += 1000 * tid++) story.run(now, 0, tid);
  story.run(now, 0, 0, TaskState::dead);
  const bool soon = GENERATE(true, false);
  const std::string page = page_of(story.end(soon ? 1'000'000 : 3'000'000), {"--max-groups", "2"});
  const auto running = [&](const char* group) {
    return metric(page, "tsuite_running_seconds_total", {group});
  };
  CHECK(running("/job-4") == 0.004);
  CHECK(running("other") == 0.006);
  CHECK(running("/job-5") == (soon ? 0.005 : 0));
  CHECK(contains(page, "/job-5") == soon);
}

TEST_CASE("Each stall has a recording, and the finding of that very stall", "[monitor]") {
  Contention story;
  story.stall(100, 900, "log_mutex");
  story.stall(1000, 1050, "log_mutex");
  // Goroutines that lose more time than any stall are not its finding.
  for (int round = 1; round < 50; ++round) {
    story.add(Contention::at(20 * round), 0, TaskSample{0x10, 200_ms, 10, 0, story.catalog.intern("mutex")})
        .with_stack("runtime.goexit;main.checkOut;sync.(*Mutex).Lock;runtime.gopark");
    story.last().tid = Tid{1};
  }
  // A reader hands over this many events at a time, and the monitor looks for stalls in between.
  for (int tick = 0; tick < 20'000; ++tick) story.add(Contention::at(3000), no_cpu, Mark{});
  story.stall(4000, 4200, "cache_mutex");
  story.end(Contention::at(5000));
  const TempDir folder;
  const Outcome outcome = run_on(story, {"monitor", "--stall", "100ms", "--save", folder.file("stalls")});
  INFO(outcome.out << outcome.err);
  const std::vector<Json> lines = json_lines(outcome.out);
  REQUIRE(lines.size() == 2);
  CHECK(lines[0]["finding"]["object"].text() == "log_mutex");
  CHECK(lines[0]["finding"]["ns"].integer() == 800'000'000);
  const Json& second = lines[1];
  CHECK(second["unit"].text() == "web.service");
  CHECK(second["ns"].integer() == 200'000'000);
  CHECK(second["kind"].text() == "lock");
  CHECK(second["finding"]["object"].text() == "cache_mutex");
  CHECK(second["finding"]["culprit"]["comm"].text() == "rotator");
  CHECK(contains(run_tsuite({"why", "-i", second["recording"].text()}).out, "cache_mutex"));
}

TEST_CASE("The monitor's wrong usage is told with a remedy", "[monitor]") {
  const auto [words, complaint] = GENERATE(table<std::vector<std::string>, std::string>({
      {{"--by", "comm"}, "nowhere to put its results"},
      {{"--listen", ":0"}, "such as 127.0.0.1:9464"},
      {{"--stall", "100ms"}, "--stall needs --save"},
      {{"--textfile", "/"}, "names a folder"},
      {{"--push", "http://user:secret@{}"}, "credentials in its URL"},
      {{"--push", "file:///dev/null"}, "takes the URL of a server"},
      {{"--push", "http://{}", "--push-tenant", "a\r\nb: c"}, "printable ASCII"},
      {{"--push", "http://{}", "--call-graph", "none"}, "need stacks"},
  }));
  const monitor::HttpServer server("127.0.0.1:0", {});
  std::vector<std::string> command{"monitor"};
  for (const std::string& word : words) command.push_back(fmt::format(fmt::runtime(word), server.address()));
  const Outcome outcome = run_on_server_and_hog(command);
  INFO(outcome.err);
  CHECK(outcome.status == 2);
  CHECK(contains(outcome.err, complaint));
  CHECK_FALSE(contains(outcome.err, "secret"));
}

TEST_CASE("The alert rules fire on a neighbour, and not on a cgroup's own threads", "[monitor][deploy]") {
  if (!have_program("promtool")) return;
  const Outcome outcome =
      run({"promtool", "test", "rules", source_file("tests/golden/monitor/alerts_test.yml")});
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == 0);
}

TEST_CASE("systemd accepts the unit", "[monitor][deploy]") {
  if (!have_program("systemd-analyze")) return;
  std::string unit = read_file(source_file("deploy/tsuite-monitor.service")).value();
  const std::string start = "ExecStart=tsuite";
  unit.replace(unit.find(start), start.size(), "ExecStart=" + tsuite_program());
  const TempDir folder;
  const Outcome outcome =
      run({"systemd-analyze", "verify", "--man=no", folder.write("tsuite-monitor.service", unit)});
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  CHECK_FALSE(contains(outcome.err, "tsuite-monitor.service"));
}

}  // namespace
}  // namespace tsuite::test
