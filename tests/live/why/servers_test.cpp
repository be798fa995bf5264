// The findings on real servers and runtimes, sick and healthy.
#include "tests/live/why/servers.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <functional>
#include <list>

#include "tests/live/why/findings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/live.hpp"

namespace tsuite::test {
namespace {

constexpr Nanos window = 500_ms;

void let_time_pass() { sleep_for(window); }

/// The trace lasts as long as `during`.
Json report_on(const Process& target, const std::string& call_graph = "dwarf",
               const std::function<void()>& during = let_time_pass) {
  Process tracer(tsuite_command(
      {"why", "-p", std::to_string(target.pid()), "--call-graph", call_graph, "--format", "json"}));
  tracer.await("tracing");
  during();
  tracer.signal(SIGINT);
  return tracer.wait().json();
}

void check_healthy(const Process& target) {
  target.await_sleep();
  for (const char* call_graph : {"dwarf", "fp"}) {
    std::string said;
    for (const Json& finding : own_findings(report_on(target, call_graph))) said += finding.dump();
    INFO("--call-graph " << call_graph << ": " << said);
    CHECK(said.empty());
  }
}

Json leading_lock(const Json& report) {
  const std::vector<Json> findings = own_findings(report);
  REQUIRE(!findings.empty());
  INFO(findings.front().dump());
  REQUIRE(findings.front()["kind"].text() == "lock");
  return findings.front();
}

std::vector<std::string> victims_of(const Json& finding) {
  std::vector<std::string> tids;
  for (const Json& victim : finding["victims"].items()) tids.push_back(victim["tid"].dump());
  return tids;
}

std::string culprit_of(const Json& finding) {
  return finding["culprit"].is_null() ? "" : finding["culprit"]["tid"].dump();
}

TEST_CASE("PostgreSQL is healthy when idle, and a held row is a lock", "[why][servers]") {
  if (!can_trace() || emulated() || !Postgres::installed()) return;
  const Postgres server;
  const SqlSession holder(server.client());
  const SqlSession waiter(server.client());
  const SqlSession observer(server.client());
  const std::string holder_pid = holder.ask("SELECT pg_backend_pid();");
  const std::string waiter_pid = waiter.ask("SELECT pg_backend_pid();");
  observer.ask("CREATE TABLE stock AS SELECT 1 AS id, 100 AS units;");
  check_healthy(server.process());

  holder.ask("BEGIN; UPDATE stock SET units = units - 1;");
  waiter.send("UPDATE stock SET units = units - 2;");
  const std::string blockers = fmt::format("SELECT unnest(pg_blocking_pids({}));", waiter_pid);
  REQUIRE(eventually([&] { return observer.ask(blockers) == holder_pid; }));

  const Json held = leading_lock(report_on(server.process()));
  INFO("while held: " << held.dump());
  CHECK(victims_of(held) == std::vector{waiter_pid});
  CHECK(held["ns"].integer() >= window.count() * 8 / 10);
  // Nothing has shown the holder yet, and no other may be named.
  CHECK((culprit_of(held).empty() || culprit_of(held) == holder_pid));

  const Json released = leading_lock(report_on(server.process(), "dwarf", [&] {
    let_time_pass();
    holder.ask("COMMIT;");
    CHECK(waiter.ask("SELECT units FROM stock;") == "97");
  }));
  INFO("with the commit: " << released.dump());
  CHECK(victims_of(released) == std::vector{waiter_pid});
  CHECK(culprit_of(released) == holder_pid);
}

Nanos cpu_time_of(const Process& process) {
  clockid_t clock{};
  timespec time{};
  REQUIRE((clock_getcpuclockid(process.pid(), &clock) == 0 && clock_gettime(clock, &time) == 0));
  return Nanos(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

TEST_CASE("Redis is healthy when idle, and waits for its CPU beside a hog", "[why][servers]") {
  if (!can_trace() || emulated() || !Redis::installed()) return;
  const int cpu = sched_getcpu();
  const Redis server(cpu);
  check_healthy(server.process());

  const Process hog({workload("pinned_spinners"), "hog", std::to_string(cpu), "4"});
  hog.await("ready");
  // Requests that take a millisecond keep it busy even if its clients are slow to get a CPU.
  const Process clients({"redis-benchmark", "-s", server.socket(), "-c", "20", "-l", "-q", "eval",
                         "for i = 1, 200000 do end", "0"});
  REQUIRE(eventually(
      [&, idle = cpu_time_of(server.process())] { return cpu_time_of(server.process()) > idle + 10_ms; }));
  constexpr double most = 0.55;
  double hogs_share = 0;
  const Json report = report_on(server.process(), "dwarf", [&] {
    const Nanos start = monotonic_now();
    const Nanos before = cpu_time_of(hog);
    // The tracer itself is busy at first.
    for (int turn = 0; turn < 6 && hogs_share < most; ++turn) {
      let_time_pass();
      hogs_share = ratio(cpu_time_of(hog) - before, monotonic_now() - start);
    }
  });
  const std::vector<Json> findings = report["findings"].items();
  REQUIRE(!findings.empty());
  const Json& first = findings.front();
  INFO(first.dump());
  CHECK(first["kind"].text() == "run-queue");
  CHECK(victims_of(first).at(0) == std::to_string(server.process().pid()));
  if (hogs_share < most) return skip("other work took the hog's CPU, and may be the true culprit");
  CHECK(first["culprit"]["pid"].integer() == hog.pid());
}

constexpr std::string_view create_stock =
    "CREATE DATABASE shop; CREATE TABLE shop.stock (id INT PRIMARY KEY, units INT) SELECT 1 id, 0 units;";
constexpr std::string_view own_tid =
    "SELECT tid FROM information_schema.processlist WHERE id = connection_id();";

TEST_CASE("MariaDB is healthy when idle, and a hot row is a lock", "[why][servers]") {
  if (!can_trace() || emulated() || !MariaDb::installed()) return;
  const MariaDb server;
  const SqlSession observer(server.client());
  observer.ask(create_stock);
  check_healthy(server.process());

  std::list<SqlSession> buyers;
  std::vector<std::string> threads;
  for (int i = 0; i < 4; ++i) {
    const SqlSession& buyer = buyers.emplace_back(server.client());
    threads.push_back(buyer.ask(own_tid));
    buyer.send(
        "USE shop;\nDELIMITER //\nLOOP START TRANSACTION; UPDATE stock SET units = units + 1 WHERE id = 1; "
        "DO SLEEP(0.01); COMMIT; END LOOP//");
  }
  const std::string waiting =
      "SELECT variable_value FROM information_schema.global_status "
      "WHERE variable_name = 'innodb_row_lock_current_waits';";
  REQUIRE(eventually([&] { return observer.ask(waiting) == "3"; }));

  const Json lock = leading_lock(report_on(server.process()));
  INFO(lock.dump());
  CHECK(std::ranges::is_permutation(victims_of(lock), threads));
  CHECK(std::ranges::count(threads, culprit_of(lock)) == 1);
}

TEST_CASE("a MariaDB row or table that was locked before the trace is a lock", "[why][servers]") {
  if (!can_trace() || emulated() || !MariaDb::installed()) return;
  const MariaDb server;
  const SqlSession holder(server.client());
  const SqlSession waiter(server.client());
  holder.ask(create_stock);
  const std::string holder_tid = holder.ask(own_tid);
  const std::string waiter_tid = waiter.ask(own_tid);
  for (const char* taking : {"BEGIN; UPDATE shop.stock SET units = 1;", "LOCK TABLES shop.stock WRITE;"}) {
    holder.ask(taking);
    waiter.send("UPDATE shop.stock SET units = 2;");
    const std::string sent =
        fmt::format("SELECT command FROM information_schema.processlist WHERE tid = {};", waiter_tid);
    REQUIRE(eventually([&] { return holder.ask(sent) == "Query"; }));
    const Json lock = leading_lock(report_on(server.process(), "dwarf", [&] {
      let_time_pass();
      holder.ask("COMMIT; UNLOCK TABLES;");
      waiter.ask("");
    }));
    INFO(taking << lock.dump());
    CHECK(victims_of(lock) == std::vector{waiter_tid});
    CHECK(culprit_of(lock) == holder_tid);
  }
}

TEST_CASE("MariaDB's threads that idle in io_getevents are not waiting for the disk", "[why][servers]") {
  if (!can_trace() || emulated() || !MariaDb::installed()) return;
  const MariaDb server("aio");
  check_healthy(server.process());
}

void check_idle_program(const std::vector<std::string>& words) {
  const Process program(words);
  program.await("ready");
  check_healthy(program);
}

// Each of these programs has a pool of workers, which a timer gives a trifle to do ten times a second.

TEST_CASE("an idle Python program is healthy", "[why][servers]") {
  if (!can_trace() || emulated() || !have_program("python3")) return;
  check_idle_program({"python3", "-c", R"(
import queue, threading, time
jobs = queue.Queue()
def serve():
    while True:
        jobs.get()
for _ in range(4):
    threading.Thread(target=serve, daemon=True).start()
print("ready", flush=True)
for job in range(600):
    time.sleep(0.1)
    jobs.put(job)
)"});
}

TEST_CASE("an idle Node program is healthy", "[why][servers]") {
  if (!can_trace() || emulated() || !have_program("node")) return;
  check_idle_program({"node", "-e", R"(
const fs = require("fs");
setInterval(() => fs.stat("/", () => {}), 100);
setTimeout(process.exit, 60000);
fs.stat("/", () => console.log("ready"));
)"});
}

TEST_CASE("an idle Go program is healthy", "[why][servers]") {
  if (!can_trace() || emulated() || !have_program("go")) return;
  const TempDir folder;
  const std::string source = folder.write("idle.go", R"(package main
import "time"
func main() {
  jobs := make(chan int)
  for i := 0; i < 4; i++ { go func() { for range jobs {} }() }
  println("ready")
  for job := 0; job < 600; job++ { time.Sleep(100 * time.Millisecond); jobs <- job }
}
)");
  REQUIRE(run({"go", "build", "-o", folder.file("idle"), source}).status == 0);
  check_idle_program({folder.file("idle")});
}

TEST_CASE("an idle Java program is healthy", "[why][servers]") {
  if (!can_trace() || emulated() || !have_program("javac")) return;
  const TempDir folder;
  const std::string source = folder.write("Idle.java", R"(
import java.util.concurrent.*;
public class Idle {
  public static void main(String[] words) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(4);
    for (int job = 0; job < 600; job++) {
      pool.execute(() -> {});
      if (job == 4) System.out.println("ready");
      if (job > 3) Thread.sleep(100);
    }
    pool.shutdown();
  }
}
)");
  REQUIRE(run({"javac", "-J-XX:TieredStopAtLevel=1", source}).status == 0);
  check_idle_program({"java", "-XX:-UsePerfData", "-cp", folder.path(), "Idle"});
}

}  // namespace
}  // namespace tsuite::test
