// The monitor on the running kernel, read by Prometheus and node_exporter themselves.
#include <sched.h>
#include <unistd.h>

#include <cctype>
#include <csignal>
#include <regex>
#include <thread>

#include "common/base/ranges.hpp"
#include "common/linux/proc.hpp"
#include "tests/live/capture/tracing.hpp"
#include "tests/support/cgroup.hpp"
#include "tests/support/monitoring.hpp"

namespace tsuite::test {
namespace {

struct Monitored {
  explicit Monitored(std::vector<std::string> options, const std::vector<std::string>& prefix = {},
                     int wanted_port = 0, const std::string& interval = "250ms")
      : process(command(std::move(options), prefix, wanted_port, interval)) {
    process.await("tracing");
    port = port_in(process.err());
  }

  static std::vector<std::string> command(std::vector<std::string> options, std::vector<std::string> words,
                                          int port, const std::string& interval) {
    options.insert(options.begin(),
                   {"monitor", "--listen", fmt::format("127.0.0.1:{}", port), "--interval", interval});
    append(words, tsuite_command(options));
    return words;
  }

  std::string page() const { return http_get(port, "/metrics"); }
  /// One that covers all that has happened so far.
  std::string fresh_page() const {
    const auto traced = [&] { return metric(page(), "tsuite_traced_seconds_total"); };
    const double enough = traced() + 1;
    REQUIRE(eventually([&] { return traced() >= enough; }));
    return page();
  }

  Process process;
  int port = 0;
};

std::vector<std::string> spinner(const std::string& name) {
  static const int cpu = sched_getcpu();
  return {workload("pinned_spinners"), name, std::to_string(cpu), "1"};
}

std::string quoted(const std::string& label, const std::string& value) { return label + "=\"" + value + '"'; }

class Prometheus {
 public:
  Prometheus(int target, const Precedence& precedence)
      : process_(precedence.command({"prometheus", "--config.file=" + configuration(target),
                                     "--storage.tsdb.path=" + folder_.path(),
                                     fmt::format("--web.listen-address=127.0.0.1:{}", port_)})) {
    process_.await("Server is ready");
  }

  std::vector<Json> query(std::string_view text) const {
    std::string path = "/api/v1/query?query=";
    for (const char character : text) path += fmt::format("%{:02x}", static_cast<unsigned char>(character));
    const Json reply = Json::parse(http_get(port_, path));
    if (!reply.has("data")) FAIL(text << ": " << reply.dump());
    return reply["data"]["result"].items();
  }

 private:
  std::string configuration(int target) const {
    return folder_.write(
        "prometheus.yml",
        fmt::format("rule_files: [{}]\nscrape_configs:\n- job_name: tsuite\n"
                    "  scrape_interval: 1s\n  static_configs:\n  - targets: [127.0.0.1:{}]\n",
                    source_file("deploy/alerts.yml"), target));
  }

  TempDir folder_;
  int port_ = free_port();
  Process process_;
};

TEST_CASE("Prometheus names a planted neighbour, and answers the dashboard's queries", "[monitor]") {
  if (!can_trace() || !have_program("prometheus") || !Cgroup::available()) return;
  const Precedence precedence;
  const Monitored monitor({}, precedence.command({}));
  const Prometheus prometheus(monitor.port, precedence);
  REQUIRE(eventually([&] { return !prometheus.query("up == 1").empty(); }));
  const Cgroup home;
  const Cgroup next_door;
  next_door.set_top_weight();
  const Process victim(home.command(spinner("victim")));
  victim.await("ready");
  const Process neighbour(next_door.command(spinner("neighbour")));
  const std::string question = fmt::format(
      R"(topk(1, sum by (behind) (increase(tsuite_delay_seconds_total{{cgroup="{}"}}[10s]))) > 0.5)",
      home.path());
  std::vector<Json> answer;
  REQUIRE(eventually([&] { return !(answer = prometheus.query(question)).empty(); }));
  neighbour.signal(SIGKILL);
  victim.signal(SIGKILL);
  CHECK(answer.front()["metric"]["behind"].text() == next_door.path());

  for (const Json& panel :
       Json::parse(read_file(source_file("deploy/dashboard.json")).value())["panels"].items()) {
    std::string query = panel["targets"].items().at(0)["expr"].text();
    query = std::regex_replace(query, std::regex(R"(\$__rate_interval)"), "1m");
    query = std::regex_replace(query, std::regex(R"(\$(instance|cgroup))"), ".*");
    CAPTURE(query);
    // No stack need be unsure.
    CHECK((!prometheus.query(query).empty() || contains(query, "unsure")));
  }
  const Outcome lint = run({"promtool", "check", "metrics"}, monitor.page());
  INFO(lint.out << lint.err);
  CHECK(lint.status == 0);
}

TEST_CASE("The monitor's throttled time is that of cpu.stat", "[monitor]") {
  if (!can_trace() || !Cgroup::available()) return;
  const Cgroup home;
  home.set_quota(10_ms);
  home.set_top_weight();
  const Process victim(home.command(spinner("victim")));
  victim.await("ready");
  const auto halt = [&] {
    victim.signal(SIGSTOP);
    const std::string stat = fmt::format("/proc/{}/stat", victim.pid());
    REQUIRE(eventually([&] { return contains(read_file(stat).value(), ") T "); }));
    sleep_for(250_ms);  // The kernel counts a stop when it ends.
  };
  halt();
  const Monitored monitor({"--cgroup", home.path(), "--interval", "1500ms"});
  const Nanos before = home.throttled();
  victim.signal(SIGCONT);
  sleep_for(2_s);
  halt();
  const double kernels = (home.throttled() - before).seconds();
  const std::string page = monitor.fresh_page();
  const double ours = metric(page, "tsuite_delay_seconds_total", {"throttled", quoted("quota", home.path())});
  CHECK(ours <= kernels * 1.1);
  CHECK(ours + metric(page, "tsuite_unknown_seconds_total") >= kernels * 0.85);
}

TEST_CASE("On the whole machine, a lock's victims are held up for as long as they measure", "[monitor]") {
  if (!can_trace() || !Cgroup::available()) return;
  const Cgroup home;
  home.set_top_weight();
  const Monitored monitor({"--by", "comm", "--max-groups", "10000"});
  const Outcome outcome = run(home.command({workload("incidents"), "slow-holder"}));
  const double lost = std::stod(outcome.out.substr(5)) / 1e9;
  const std::string page = monitor.fresh_page();
  const double held = metric(page, "tsuite_held_seconds_total", {"{comm=\"shopper\""});
  CHECK(held + metric(page, "tsuite_unsure_blocked_seconds_total", {"shopper", "missing"}) >= lost * 0.8);
  CHECK(metric(page, "tsuite_held_seconds_total", {"{comm=\"shopper\"", quoted("kind", "lock")}) >= held / 2);
  CHECK(metric(page, "tsuite_blocked_seconds_total", {"shopper", quoted("reason", "user-lock")}) <=
        lost * 1.2);
}

/// Sets the monitor's reasons beside those of `wait_sites pool`, whose stacks must have been sampled.
void check_reasons_of_pool(const Monitored& monitor, const Outcome& outcome) {
  const auto truth = [&](const char* name) { return measured(outcome, name) / 1e9; };
  const std::string page = monitor.fresh_page();
  const auto ours = [&](const char* name, const std::string& label) {
    return metric(page, name, {"{comm=\"member-", label});
  };
  const double all = truth("sleep") + truth("poll") + truth("lock");
  INFO(outcome.err);
  CHECK(ours("tsuite_unsure_blocked_seconds_total", "estimated") > all / 2);
  CHECK(ours("tsuite_unsure_blocked_seconds_total", "missing") < all / 5);
  // A few hundred samples divide the two.
  const double slept = ours("tsuite_blocked_seconds_total", quoted("reason", "sleep"));
  const double polled = ours("tsuite_blocked_seconds_total", quoted("reason", "poll"));
  CHECK(polled / (polled + slept) == Approx(truth("poll") / (truth("poll") + truth("sleep"))).margin(0.18));
  CHECK(ours("tsuite_held_seconds_total", quoted("kind", "lock")) == Approx(truth("lock")).epsilon(0.25));
}

TEST_CASE("A thousand quiet threads are sampled together, and their time keeps its reasons", "[monitor]") {
  if (!can_trace() || emulated()) return;
  const Precedence precedence;
  const Monitored monitor({"--by", "comm", "--max-groups", "10000"}, precedence.command({}), 0, "2s");
  const std::string threads = std::to_string(1000 * ((std::thread::hardware_concurrency() + 3) / 4));
  check_reasons_of_pool(monitor, run(precedence.command({workload("wait_sites"), "pool", threads})));
}

TEST_CASE("Beside a busy CPU, stacks are taken in glimpses, and quiet threads keep their reasons",
          "[monitor]") {
  if (!can_trace() || emulated()) return;
  const Precedence precedence;
  const Monitored monitor({"--by", "comm", "--max-groups", "10000"}, precedence.command({}), 0, "2s");
  const auto has_only_rings = [&] {
    const std::string folder = fmt::format("/proc/{}/fd/", monitor.process.pid());
    const auto is_event = [&](const std::string& fd) {
      return read_link(folder + fd) == "anon_inode:[perf_event]";
    };
    return std::ranges::count_if(list_directory(folder), is_event) == sysconf(_SC_NPROCESSORS_ONLN);
  };
  const std::vector<std::string> pool = precedence.command({workload("wait_sites"), "pool", "100"});
  const std::vector<std::string> load = precedence.command(
      {"taskset", "-c", std::to_string(sched_getcpu()), workload("steady_load"), "2", "250"});
  SECTION("those that were there before") {
    Process members(pool);
    const Process busy(load);
    CHECK(eventually(has_only_rings));
    check_reasons_of_pool(monitor, members.wait());
  }
  SECTION("those that come between two glimpses have none until the second, and that is said") {
    const Process busy(load);
    CHECK(eventually(has_only_rings));
    const Outcome outcome = run(pool);
    const std::string page = monitor.fresh_page();
    const auto ours = [&](const char* name, const char* label) {
      return metric(page, name, {"{comm=\"member-", label});
    };
    const double missing = ours("tsuite_unsure_blocked_seconds_total", "missing");
    const double all = ours("tsuite_blocked_seconds_total", "");
    CHECK((missing > 0 && missing < all * 0.6));
    CHECK(ours("tsuite_blocked_seconds_total", "other") == Approx(missing).epsilon(0.05));
    CHECK(ours("tsuite_held_seconds_total", "lock") / (all - missing) ==
          Approx(measured(outcome, "lock") / 1e9 / all).epsilon(0.3));
  }
  CHECK(eventually([&] { return !has_only_rings(); }));
}

TEST_CASE("A stall is saved with its culprit, and profiles reach a folder and a server", "[monitor]") {
  if (!can_trace() || !have_program("python3")) return;
  const TempDir folder;
  const PyroscopeStandIn server;
  const Outcome outcome = run(Precedence().command(tsuite_command(
      {"monitor", "--by", "comm", "--stall", "45ms", "--save", folder.path(), "--profiles", folder.path(),
       "--push", server.url(), "--", "sh", "-c", "exec \"$0\" rare-stall >&2", workload("incidents")})));
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  const std::vector<Json> stalls = json_lines(outcome.out);
  REQUIRE_FALSE(stalls.empty());
  CHECK(stalls.back()["comm"].text() == "shopper");
  CHECK(stalls.back()["kind"].text() == "lock");
  CHECK(stalls.back()["finding"]["culprit"]["comm"].text() == "indexer");
  CHECK(path_exists(stalls.back()["recording"].text()));
  CHECK(std::ranges::any_of(server.profiles(), [](const Json& profile) {
    return profile["labels"]["service_name"].text() == "shopper" &&
           contains(profile["stacks"].dump(), "find_product");
  }));
  CHECK(contains(join(list_directory(folder.path()), " "), "-shopper.off-cpu.pb.gz"));
}

TEST_CASE("A reader of the findings that has stopped does not keep the monitor from ending", "[monitor]") {
  if (!can_trace()) return;
  const TempDir folder;
  const std::string script =
      R"(mkfifo "$0/pipe"; exec 3<>"$0/pipe"; dd if=/dev/zero of="$0/pipe" bs=4k oflag=nonblock
    exec timeout -s KILL 60 "$@" >&3)";
  std::vector<std::string> words{"sh", "-c", script, folder.path()};
  append(words, tsuite_command({"monitor", "--stall", "45ms", "--save", folder.path(), "--", "sh", "-c",
                                "exec \"$0\" rare-stall >&2", workload("incidents")}));
  const Outcome outcome = run(Precedence().command(words));
  CHECK(outcome.status == 0);
  CHECK(contains(outcome.err, "cannot write the finding"));
}

TEST_CASE("node_exporter serves the textfile beside its own metrics", "[monitor]") {
  if (!can_trace() || !have_program("prometheus-node-exporter")) return;
  const TempDir folder;
  REQUIRE(run_tsuite({"monitor", "--textfile", folder.file("tsuite.prom"), "-d", "300ms"}).status == 0);
  const int port = free_port();
  const Process exporter({"prometheus-node-exporter", fmt::format("--web.listen-address=127.0.0.1:{}", port),
                          "--collector.disable-defaults", "--collector.textfile",
                          "--collector.textfile.directory=" + folder.path()});
  std::string page;
  REQUIRE(eventually([&] { return !(page = http_get(port, "/metrics")).empty(); }));
  CHECK(contains(page, "\nnode_textfile_scrape_error 0\n"));
  CHECK(metric(page, "tsuite_traced_seconds_total") == 0.3);
  CHECK_FALSE(contains(exporter.err(), "level=error"));
}

TEST_CASE("A monitor renews its trace, leaves nothing however it ends, and starts again", "[monitor]") {
  if (!can_trace()) return;
  int port = 0;
  for (const int signal : {SIGKILL, SIGTERM}) {
    Monitored monitor({"--max-growth", "0"}, {}, port);
    port = monitor.port;
    REQUIRE(eventually([&] { return metric(monitor.page(), "tsuite_trace_starts_total") >= 2; }));
    CHECK(metric(monitor.page(), "tsuite_traced_seconds_total") >= 1.5);
    CHECK(http_get(port, "/healthz") == "ok\n");
    const pid_t pid = monitor.process.pid();
    const std::vector<LocalTid> family = with_descendants({LocalTid{pid}});
    monitor.process.signal(signal);
    CHECK(monitor.process.wait().status == (signal == SIGKILL ? 128 + SIGKILL : 0));
    CHECK(eventually([&] { return !has_instance(pid) && !any_process_alive(family); }));
    CHECK_FALSE(connect_to(port));
  }
}

TEST_CASE("The unit's capabilities are enough", "[monitor][deploy]") {
  if (!can_trace() || !have_program("setpriv")) return;
  const std::string unit = read_file(source_file("deploy/tsuite-monitor.service")).value();
  std::string set = "--bounding-set=-all";
  const std::regex capability("CAP_([A-Z_]+)");
  for (std::sregex_iterator match(unit.begin(), unit.end(), capability); match != std::sregex_iterator();
       ++match)
    set += ",+" + match->str(1);
  std::ranges::transform(set, set.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const Process sleeper({"setpriv", "--reuid=65534", "sleep", "100"});
  sleeper.await_sleep();
  const Monitored monitor({"-p", std::to_string(sleeper.pid())}, {"setpriv", "--no-new-privs", set});
  const std::string page = monitor.fresh_page();
  INFO(monitor.process.err());
  CHECK(metric(page, "tsuite_blocked_seconds_total", {quoted("reason", "sleep")}) >= 1);
}

}  // namespace
}  // namespace tsuite::test
