#include "common/base/strings.hpp"
#include "tests/golden/sched/stories.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"

namespace tsuite::test {
namespace {

Outcome latency(std::vector<std::string> words) {
  words.insert(words.begin(), {"sched", "latency"});
  return run_on_server_and_hog(words);
}

std::string names_in(const Json& rows, std::string_view key = "comm") {
  std::vector<std::string> names;
  for (const Json& row : rows.items()) names.push_back(row[key].dump());
  return join(names, " ");
}

TEST_CASE("sched latency gives each thread's runtime and delays", "[sched]") {
  CHECK(printed(latency({})) == R"(
THREAD  TID  RUNTIME  SWITCHES    DELAY  PREEMPT     MEAN      P50      P99      MAX  MAX AT
server   10  2.00 ms         2  5.00 ms        0  2.50 ms  2.00 ms  3.00 ms  3.00 ms   1.001
hog      20  9.00 ms         1  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms   1.004
worker   11  3.40 ms         1   100 us        0   100 us   100 us   100 us   100 us   1.004
total        14.4 ms         4  6.10 ms  1.00 ms  1.52 ms  1.00 ms  3.00 ms  3.00 ms   1.001
)");
  CHECK(latency({"-p"}).out == latency({}).out);
  CHECK(printed(latency({"--format", "csv"})) == R"(
comm,tid,pid,runtime_ns,switches,migrations,delay_count,delay_total_ns,delay_wakeup_ns,delay_preempt_ns,delay_mean_ns,delay_p50_ns,delay_p99_ns,delay_max_ns,delay_max_at_ns,wall_ns,blocked_ns,unknown_ns
server,10,10,2000000,2,1,2,5000000,5000000,0,2500000,2000000,3000000,3000000,1001000000,10000000,3000000,0
hog,20,20,9000000,1,0,1,1000000,0,1000000,1000000,1000000,1000000,1000000,1004000000,10000000,0,0
worker,11,10,3400000,1,0,1,100000,100000,0,100000,100000,100000,100000,1004500000,10000000,6500000,0
)");
  const Json server = latency({"--format", "json"}).json()["threads"].items().at(0);
  CHECK(server["tid"].integer() == 10);
  CHECK(server["wall_ns"].integer() == 10'000'000);
  CHECK(server["blocked_ns"].integer() == 3'000'000);
  CHECK(
      server["delay"].dump() ==
      R"({"count":2,"total_ns":5000000,"wakeup_ns":5000000,"preempt_ns":0,"mean_ns":2500000,"p50_ns":2000000,"p99_ns":3000000,"max_ns":3000000,"max_at_ns":1001000000,"max_open_ended":false})");
}

TEST_CASE("sched latency groups and sorts its rows", "[sched]") {
  CHECK(printed(latency({"--by", "process"})) == R"(
PROCESS  PID  RUNTIME  SWITCHES    DELAY  PREEMPT     MEAN      P50      P99      MAX  MAX AT
server    10  5.40 ms         3  5.10 ms        0  1.70 ms  2.00 ms  3.00 ms  3.00 ms   1.001
hog       20  9.00 ms         1  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms   1.004
total         14.4 ms         4  6.10 ms  1.00 ms  1.52 ms  1.00 ms  3.00 ms  3.00 ms   1.001
)");
  CHECK(printed(latency({"--by", "cpu"})) == R"(
CPU    THR  RUNTIME  SWITCHES    DELAY  PREEMPT     MEAN      P50      P99      MAX  MAX AT
0        2  10.0 ms         2  4.00 ms  1.00 ms  2.00 ms  1.00 ms  3.00 ms  3.00 ms   1.001
1        2  4.40 ms         2  2.10 ms        0  1.05 ms   100 us  2.00 ms  2.00 ms   1.006
total       14.4 ms         4  6.10 ms  1.00 ms  1.52 ms  1.00 ms  3.00 ms  3.00 ms   1.001
)");
  const Json by_cgroup = latency({"--by", "cgroup", "--sort", "runtime", "--format", "json"}).json();
  CHECK(names_in(by_cgroup["groups"], "cgroup") == R"("/batch" "/web")");
  CHECK(names_in(by_cgroup["threads"]) == R"("hog" "worker" "server")");
  CHECK(names_in(latency({"-s", "switch,name", "-E", "2", "--format", "json"}).json()["threads"]) ==
        R"("server" "hog")");
}

TEST_CASE("-E changes neither the first rows of sched latency nor its total", "[sched]") {
  const std::string key = GENERATE("delay", "p99", "runtime", "switches", "migrations,runtime", "name", "id");
  const Json all = latency({"-s", key, "--format", "json"}).json();
  const Json first = latency({"-s", key, "-E", "1", "--format", "json"}).json();
  REQUIRE(first["threads"].items().size() == 1);
  CHECK(first["threads"].items()[0].dump() == all["threads"].items()[0].dump());
  CHECK(first["total"].dump() == all["total"].dump());
  CHECK(latency({"-s", key, "-E", "1"}).out.find("2 more threads") != std::string::npos);
}

TEST_CASE("sched latency names the culprits", "[sched]") {
  CHECK(printed(latency({"--blame"})) == R"(
THREAD  TID  RUNTIME  SWITCHES    DELAY  PREEMPT     MEAN      P50      P99      MAX  MAX AT
server   10  2.00 ms         2  5.00 ms        0  2.50 ms  2.00 ms  3.00 ms  3.00 ms   1.001
   70.0%  3.50 ms  behind hog (20) on CPU 0
   30.0%  1.50 ms  behind worker (11) on CPU 1
                   another CPU was idle for 60.0% of this
hog      20  9.00 ms         1  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms   1.004
  100.0%  1.00 ms  behind server (10) on CPU 0
                   another CPU was idle for 60.0% of this
worker   11  3.40 ms         1   100 us        0   100 us   100 us   100 us   100 us   1.004
  100.0%   100 us  while CPU 1 was idle
                   another CPU was idle for 0.0% of this
total        14.4 ms         4  6.10 ms  1.00 ms  1.52 ms  1.00 ms  3.00 ms  3.00 ms   1.001
)");
  CHECK(printed(latency({"--blame", "-t", "10", "--format", "csv"})) == R"(
comm,tid,pid,delay_total_ns,other_cpu_idle_ns,cause,cause_tid,cause_comm,cause_cgroup,ns
server,10,10,5000000,3000000,thread,20,hog,,3500000
server,10,10,5000000,3000000,thread,11,worker,,1500000
)");
  CHECK(
      latency({"--blame", "--format", "json"}).json()["threads"].items().at(0)["blame"].dump() ==
      R"([{"cause":"thread","tid":20,"host_ids":false,"pid":20,"comm":"hog","ns":3500000,"cpu":0,"priority":120},{"cause":"thread","tid":11,"host_ids":false,"pid":10,"comm":"worker","ns":1500000,"cpu":1,"priority":120}])");
}

TEST_CASE("blame puts a process's threads together, and a crowd of processes of one name", "[sched]") {
  Story story;
  story.thread(5, "victim").thread(20, "encoder").thread(21, "pool", 20).begin(0).run(0, 0, 5);
  story.run(10, 0, 20, TaskState::running).run(40, 0, 21);
  for (int tid = 30; tid < 36; ++tid) story.thread(tid, "cc1").run(tid * 5 - 70, 0, tid);
  story.run(110, 0, 5).end(120);
  CHECK(printed(run_on(story, {"sched", "latency", "--blame", "-t", "5"})) == R"(
THREAD  TID  RUNTIME  SWITCHES   DELAY  PREEMPT    MEAN     P50     P99     MAX  MAX AT
victim    5  20.0 us         2  100 us   100 us  100 us  100 us  100 us  100 us   0.000
   70.0%  70.0 us  behind 2 threads of encoder (20) on CPU 0
   30.0%  30.0 us  behind 6 processes named cc1 on CPU 0
                   another CPU was idle for 0.0% of this
total        20.0 us         2  100 us   100 us  100 us  100 us  100 us  100 us   0.000
)");
}

TEST_CASE("throttling is called inferred, and suspected where there are no readings", "[sched]") {
  Story story;
  story.thread(5, "app", 5, "/web")
      .begin(0)
      .run(0, 0, 5)
      .run(25'000, 0, 0, TaskState::running)
      .run(100'000, 0, 5)
      .end(100'000);
  CHECK(contains(run_on(story, {"sched", "latency", "--blame"}).err, "as throttled ones do"));
  story.info.features.add(Feature::cgroups);
  CgroupStat reading{.cgroup = story.catalog.intern("/web"), .quota_us = 25'000, .period_us = 100'000};
  story.add(0, no_cpu, reading);
  reading.throttled = 75_ms;
  story.add(100'000, no_cpu, reading);
  CHECK(contains(run_on(story, {"sched", "latency", "--blame"}).out,
                 "75.0 ms  throttled (inferred) by the quota of /web\n"));
}

TEST_CASE("sched latency explains single delays", "[sched]") {
  CHECK(printed(latency({"--worst", "2", "--comm", "server"})) == R"(
THREAD  TID  RUNTIME  SWITCHES    DELAY  PREEMPT     MEAN      P50      P99      MAX  MAX AT
server   10  2.00 ms         2  5.00 ms        0  2.50 ms  2.00 ms  3.00 ms  3.00 ms   1.001
total        2.00 ms         2  5.00 ms        0  2.50 ms  2.00 ms  3.00 ms  3.00 ms   1.001

The longest delays
  DELAY      FROM  THREAD       CPU  PRIORITY  START
3.00 ms  1.001000  server (10)    0  nice 0    woken by an interrupt on CPU 0
  100.0%  3.00 ms  behind hog (20) on CPU 0, nice 0
                   another CPU was idle for 100.0% of this
2.00 ms  1.006000  server (10)    1  nice 0    woken by worker (11)
   75.0%  1.50 ms  behind worker (11) on CPU 1, nice 0
   25.0%   500 us  behind hog (20) on CPU 0, nice 0
                   another CPU was idle for 0.0% of this
)");
  const Json over = latency({"--over", "1ms", "--worst", "1", "--format", "json"}).json();
  CHECK(over["outliers_found"].integer() == 2);
  CHECK(
      over["outliers"].dump() ==
      R"([{"delay_ns":3000000,"begin_ns":1001000000,"open_ended":false,"tid":10,"host_ids":false,"pid":10,"comm":"server","cpu":0,"priority":120,"start":"wakeup","waker":{"kind":"interrupt","cpu":0},"blame":[{"cause":"thread","tid":20,"host_ids":false,"pid":20,"comm":"hog","ns":3000000,"cpu":0,"priority":120}],"other_cpu_idle_ns":3000000,"blame_estimated":false}])");
  CHECK(latency({"--over", "500us", "--format", "json"}).json()["outliers"].items().size() == 3);
}

TEST_CASE("sched latency draws distributions", "[sched]") {
  CHECK(printed(latency({"--hist", "--by", "cgroup"})) == R"(
CGROUP  THR  RUNTIME  SWITCHES    DELAY  PREEMPT     MEAN      P50      P99      MAX  MAX AT
/web      2  5.40 ms         3  5.10 ms        0  1.70 ms  2.00 ms  3.00 ms  3.00 ms   1.001
/batch    1  9.00 ms         1  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms   1.004
total        14.4 ms         4  6.10 ms  1.00 ms  1.52 ms  1.00 ms  3.00 ms  3.00 ms   1.001

Delays of /web
   FROM    BELOW  COUNT
65.5 us   131 us      1  ##################################################
 131 us   262 us      0
 262 us   524 us      0
 524 us  1.05 ms      0
1.05 ms  2.10 ms      1  ##################################################
2.10 ms  4.19 ms      1  ##################################################

Delays of /batch
  FROM    BELOW  COUNT
524 us  1.05 ms      1  ##################################################
)");
  CHECK(printed(latency({"--hist", "--format", "csv"})) == R"(
low_ns,high_ns,count
65536,131072,1
131072,262144,0
262144,524288,0
524288,1048576,1
1048576,2097152,1
2097152,4194304,1
)");
}

TEST_CASE("the periods of sched latency add up to the whole", "[sched]") {
  const Outcome outcome = latency({"--interval", "3ms", "--blame", "--format", "json"});
  std::vector<std::int64_t> delays;
  std::int64_t blamed = 0;
  for (const std::string_view line : split(outcome.out, '\n')) {
    const Json period = Json::parse(line);
    delays.push_back(period["total"]["delay"]["total_ns"].integer());
    for (const Json& thread : period["threads"].items()) {
      for (const Json& part : thread["blame"].items()) blamed += part["ns"].integer();
    }
  }
  CHECK(delays == std::vector<std::int64_t>{2'000'000, 2'100'000, 2'000'000, 0});
  CHECK(blamed == 6'100'000);
  CHECK(split(latency({"--interval", "5ms", "--format", "json"}).out, '\n').size() == 2);
  CHECK(split(latency({"--interval", "5ms", "--by", "cgroup", "--format", "csv"}).out, '\n').size() == 5);
}

TEST_CASE("sched latency sets two runs side by side", "[sched]") {
  Story before;
  before.thread(50, "server")
      .thread(51, "gone")
      .begin(0)
      .wake(100, 0, 50)
      .run(200, 0, 50)
      .run(300, 0, 51)
      .end(20'000);
  const TempDir folder;
  const std::string baseline = folder.write("before.data", recording_of(before));
  CHECK(printed(latency({"--baseline", baseline})) == R"(
The baseline (20.0 ms), and now (10.0 ms)
NAME    DELAY/S      NOW  CHANGE     P50      NOW     P99      NOW  CHANGE     MAX      NOW
server  5.00 ms   500 ms    x100  100 us  2.00 ms  100 us  3.00 ms     x30  100 us  3.00 ms
hog           -   100 ms       -       -  1.00 ms       -  1.00 ms       -       -  1.00 ms
worker        -  10.0 ms       -       -   100 us       -   100 us       -       -   100 us
gone          0        -       -       -        -       -        -       -       -        -
total   5.00 ms   610 ms    x122  100 us  1.00 ms  100 us  3.00 ms     x30  100 us  3.00 ms
)");
  const Json rows = latency({"--baseline", baseline, "--format", "json"}).json()["baseline"]["rows"];
  CHECK(rows.items().at(0)["before"]["delay"]["total_ns"].integer() == 100'000);
  CHECK(rows.items().back()["after"].is_null());
  CHECK(latency({"--baseline", baseline, "-o", baseline}).status == 2);
}

TEST_CASE("a sleeper has a row only when it is the target", "[sched]") {
  Story story;
  story.thread(5, "sleeper").thread(6, "busy").run(1, 0, 5).run(2, 0, 6).begin(10).end(20);
  CHECK(names_in(run_on(story, {"sched", "latency", "--format", "json"}).json()["threads"]) == R"("busy")");
  const Json rows = run_on(story, {"sched", "latency", "-p", "5", "--format", "json"}).json()["threads"];
  CHECK(rows.items().at(0)["blocked_ns"].integer() == 10'000);
  CHECK(rows.items().at(0)["delay"]["p99_ns"].is_null());
}

TEST_CASE("without wakeups the wakeup delay is not known, and a starved thread's is open-ended", "[sched]") {
  Story story;
  story.info.features.remove(Feature::wakeups);
  story.thread(5, "starved").thread(6, "busy").begin(0).run(0, 0, 5).run(2, 0, 6, TaskState::running).end(20);
  const Outcome outcome = run_on(story, {"sched", "latency"});
  CHECK(printed(outcome) == R"(
THREAD   TID  RUNTIME  SWITCHES    DELAY  PREEMPT     MEAN      P50      P99       MAX  MAX AT
starved    5  2.00 us         1  18.0 us  18.0 us  18.0 us  18.0 us  18.0 us  >18.0 us   0.000
busy       6  18.0 us         1        0        0        -        -        -         -       -
total         20.0 us         2  18.0 us  18.0 us  18.0 us  18.0 us  18.0 us  >18.0 us   0.000
)");
  CHECK(contains(outcome.err, "neither sched_waking nor sched_wakeup"));
  CHECK(run_on(story, {"sched", "latency", "--format", "json"})
            .json()["total"]["delay"]["wakeup_ns"]
            .is_null());
}

TEST_CASE("a reused pid is another process, and a thread outside the namespace is marked", "[sched]") {
  Story story;
  story.info.pid_namespace = true;
  story.thread(5, "first").begin(0).run(0, 0, 5).run(10, 0, 0, TaskState::dead);
  story.add(20, 0, Wakeup{.wakee = Tid{5}, .target = 0, .phase = Wakeup::Phase::created}).thread(5, "second");
  story.run(25, 0, 5).end(30);
  CHECK(printed(run_on(story, {"sched", "latency", "--by", "process"})) == R"(
PROCESS  PID  RUNTIME  SWITCHES    DELAY  PREEMPT     MEAN      P50      P99      MAX  MAX AT
second    5*  5.00 us         1  5.00 us        0  5.00 us  5.00 us  5.00 us  5.00 us   0.000
first     5*  10.0 us         1        0        0        -        -        -        -       -
total         15.0 us         2  5.00 us        0  5.00 us  5.00 us  5.00 us  5.00 us   0.000

* The host's id: the thread has none in this PID namespace.
)");
}

TEST_CASE("sched latency refuses options that make no sense", "[sched]") {
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"--sort", "size"},
                                             {"--by", "user"},
                                             {"--worst", "0"},
                                             {"--over", "soon"},
                                             {"--interval", "0"},
                                             {"--interval", "1s", "--baseline", "x"},
                                             {"-p", "--by", "cpu"}}) {
    CAPTURE(words);
    CHECK(latency(words).status == 2);
  }
  CHECK(latency({"--baseline", "/no/such/file"}).status == 1);
}

}  // namespace
}  // namespace tsuite::test
