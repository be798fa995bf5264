// `why` and `block latency` on traces whose answers are known, in every format.
#include <fmt/core.h>

#include <map>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/traces/scenario.hpp"

namespace tsuite::test {
namespace {

const Task idle;
const Task client{10, "client"};
const Task server{20, "server"};
const Task logger{30, "logger"};
const Task hog{40, "hog"};
constexpr int disk = 254 << 20;

Json thread_of(const Json& report, const Task& task) {
  for (const Json& thread : report["threads"].items()) {
    if (thread["tid"].integer() == task.tid) return thread;
  }
  FAIL("no row for " << task.comm);
  return {};
}

std::string word(const Json& value) { return value.is_null() ? "-" : value.text(); }

/// A line for each cause, in microseconds, with its own causes indented below it.
std::string tree_of(const Json& causes, const std::string& indent = "") {
  std::string lines;
  for (const Json& cause : causes.items()) {
    lines += fmt::format("{}{} {} {}", indent, cause["ns"].integer() / 1000, word(cause["comm"]),
                         word(cause["doing"]));
    lines += cause["object"].is_null() ? "\n" : " " + word(cause["object"]) + "\n";
    if (cause.has("causes")) lines += tree_of(cause["causes"], indent + "  ");
  }
  return lines;
}

/// The client waits 13 ms for the server, which waits 11 for the logger. That one waits 6 for the disk and 3
/// behind the hog, and then runs for 2.
Scenario chain() {
  Scenario story;
  story.run(1'000'000, 0, client).run(1'000'000, 1, server).run(1'000'000, 2, logger);
  story.add(1'000'900, 2, "block_rq_issue", {disk, 2048, 8, "WS"});
  story.run(1'001'000, 0, idle).with_stack("__x64_sys_recvfrom;unix_stream_read_generic;schedule");
  story.run(1'001'000, 1, idle).with_stack("ksys_read;pipe_read;schedule");
  story.run(1'001'000, 2, hog, Scenario::uninterruptible).with_stack("vfs_fsync;submit_bio_wait;schedule");
  story.add(1'006'990, 3, "block_rq_complete", {disk, 2048, 8, 0, "WS"}).in_interrupt();
  story.wake(1'007'000, 3, logger, 2).in_interrupt().with_stack("blk_update_request;try_to_wake_up");
  story.run(1'010'000, 2, logger, Scenario::preempted);
  story.wake(1'012'000, 2, server, 1).with_stack("ksys_write;pipe_write;try_to_wake_up");
  story.run(1'012'500, 1, server);
  story.wake(1'014'000, 1, client, 0).with_stack("unix_stream_sendmsg;try_to_wake_up");
  story.run(1'014'250, 0, client);
  return story.run(1'020'000, 0, idle);
}

TEST_CASE("each kind of wait has its reason and its length, in every format", "[why]") {
  struct Kind {
    std::string stack;
    std::string reason;
    Scenario::State state = Scenario::sleeping;
  };
  const std::vector<Kind> kinds = {
      {"__x64_sys_clock_nanosleep;hrtimer_nanosleep;do_nanosleep", "sleep"},
      {"ksys_read;sock_read_iter;unix_stream_read_generic;schedule_timeout", "network"},
      {"blkdev_write_iter;submit_bio_wait;io_schedule_timeout", "disk", Scenario::uninterruptible},
      {"__x64_sys_poll;do_sys_poll;schedule_hrtimeout_range_clock", "poll"},
      {"__do_sys_wait4;kernel_wait4;do_wait", "child"},
      {"kthread;worker_thread", "other"},
      {"ksys_read;vfs_read;pipe_read", "pipe"},
      {"handle_mm_fault;filemap_fault;io_schedule", "page-fault", Scenario::uninterruptible},
      {"get_signal;do_signal_stop", "stopped"},
      {"__x64_sys_futex;do_futex;futex_wait", "futex"},
      {"__x64_sys_flock;locks_lock_inode_wait", "user-lock"},
      {"vm_mmap_pgoff;down_write;rwsem_down_write_slowpath", "kernel-lock", Scenario::uninterruptible}};

  // Twice over, the nth kind lasts n ms, between 100 us of running and 50 us on the run queue.
  Scenario story;
  std::int64_t us = 1'000'000;
  story.run(us, 0, client).run(us, 1, server);
  std::map<std::string, std::string> expected;
  for (std::size_t i = 0; i < 2 * kinds.size(); ++i) {
    const Kind& kind = kinds[i % kinds.size()];
    const auto length = static_cast<std::int64_t>(1000 * (i % kinds.size() + 1));
    story.run(us + 100, 0, idle, kind.state).with_stack(kind.stack + ";schedule");
    story.wake(us + 100 + length, 1, client, 0).run(us + 150 + length, 0, client);
    us += 150 + length;
    expected[kind.stack + ";schedule"] =
        fmt::format("{0} x2 {1}: {1} server running\n", kind.reason, 2 * length);
  }

  for (const std::string& format : all_formats()) {
    INFO(format);
    const Json thread = thread_of(ScenarioFile(story, format).report({"why"}), client);
    std::map<std::string, std::string> found;
    for (const Json& wait : thread["waits"].items()) {
      std::vector<std::string> frames;
      for (const Json& frame : wait["stack"].items()) frames.push_back(frame.text());
      found[join(frames, ";")] += fmt::format("{} x{} {}: {}", wait["reason"].text(), wait["count"].integer(),
                                              wait["ns"].integer() / 1000, tree_of(wait["causes"]));
    }
    for (const auto& [stack, wait] : expected) CHECK(found[stack] == wait);
    CHECK(found.size() == kinds.size());
    CHECK(thread["running_ns"].integer() == 2'400'000);
    CHECK(thread["runnable_ns"].integer() == 1'200'000);
    CHECK(thread["blocked_ns"].integer() == 156'000'000);
    CHECK(thread["wall_ns"].integer() == 159'600'000);
  }
}

TEST_CASE("a chain is followed to the disk and the run queue, in every format", "[why]") {
  for (const std::string& format : all_formats()) {
    INFO(format);
    const ScenarioFile file(chain(), format);
    const Json report = file.report({"why", "-t", "10"});
    REQUIRE(report["threads"].items().size() == 1);
    const Json wait = thread_of(report, client)["waits"].items().at(0);
    CHECK(wait["reason"].text() == "network");
    CHECK(wait["ns"].integer() == 13'000'000);
    CHECK(tree_of(wait["causes"]) ==
          "11000 server pipe\n"
          "  6000 logger disk\n"
          "    6000 - interrupt disk\n"
          "  3000 logger runnable\n"
          "  2000 logger running\n"
          "1500 server running\n"
          "500 server runnable\n");

    std::string roots;
    for (const Json& root : report["root_causes"].items())
      roots +=
          fmt::format("{} {} {}\n", root["ns"].integer() / 1000, root["kind"].text(), word(root["comm"]));
    CHECK(
        roots ==
        "6000 device logger\n3000 run-queue logger\n2000 cpu logger\n1500 cpu server\n500 run-queue server\n"
        "250 run-queue client\n");

    const Json writer = thread_of(file.report({"why"}), logger);
    CHECK(writer["waits"].items().at(0)["devices"].dump() ==
          R"([{"name":"254:0","requests":1,"total_ns":6090000,"max_ns":6090000}])");
    CHECK(writer["blame"].items().at(0)["comm"].text() == "hog");
    CHECK(writer["blame"].items().at(0)["ns"].integer() == 3'000'000);
  }
}

TEST_CASE("the chain's screen, stall, CSV and folded lines are the same from every format", "[why]") {
  for (const std::string& format : all_formats()) {
    INFO(format);
    const ScenarioFile file(chain(), format);
    CHECK(file.run({"why", "-t", "10", "--time", "1.0,1.02", "--root-causes"}).out ==
          R"(No hold-up is certain.
Unclear: client (10) spent 13.0 ms waiting on a socket, and nothing shows whether that was for work
or for a reply.

client (10)   20.0 ms wall
  65%  network      in the kernel's unix_stream_read_generic < sys_recvfrom
  34%  running

Longest wait of client (10): 13.2 ms, from 1.001000 to 1.014250
13.0 ms network     in the kernel's unix_stream_read_generic < sys_recvfrom
           11.0 ms  waiting for server (20), which was waiting on a pipe
           6.00 ms    waiting for logger (30), which was waiting on disk in the kernel's
                        submit_bio_wait
           3.00 ms    waiting for logger (30), which was runnable, mostly behind hog (40)
           2.00 ms    waiting for logger (30), which was running
            500 us  waiting for server (20), which was runnable, mostly on a CPU that was idle
           1.50 ms  waiting for server (20), which was running
 250 us runnable    100% of it on a CPU that was idle

Root causes of 13.2 ms of waiting
  45%  disk         logger (30) in the kernel's submit_bio_wait: 254:0 6.09 ms a request
  23%  run queue    logger (30) waiting for a CPU, mostly behind hog (40) on CPU 2
  15%  CPU work     logger (30) running
  11%  CPU work     server (20) running
)");
    // Of these formats, only perf.data tells a thread's process.
    const bool has_pids = format.ends_with(".data");
    CHECK(file.run({"why", "-t", "10", "--format", "csv"}).out ==
          fmt::format("tid,pid,comm,doing,object,site,ns\n"
                      "10,{0},client,running,,,6750000\n"
                      "10,{0},client,runnable,,,250000\n"
                      "10,{0},client,network,,unix_stream_read_generic < sys_recvfrom,13000000\n",
                      has_pids ? "10" : ""));
    CHECK(file.run({"why", "-t", "10", "--format", "folded"}).out ==
          fmt::format("client;[on-cpu] 6750\n"
                      "client;[runqueue];[idle] 250\n"
                      "{0};[on-cpu] 1500\n"
                      "{0};[runqueue] 500\n"
                      "{0};{1};[on-cpu] 2000\n"
                      "{0};{1};[runqueue] 3000\n"
                      "{0};{1};vfs_fsync_[k];submit_bio_wait_[k];[disk];[interrupt disk] 6000\n",
                      "client;sys_recvfrom_[k];unix_stream_read_generic_[k];[network];server",
                      "ksys_read_[k];pipe_read_[k];[pipe];logger"));
  }
}

TEST_CASE("every thread of a crowd has all of its time explained, in every format", "[why]") {
  const Crowd crowd;
  for (const std::string& format : all_formats()) {
    INFO(format);
    const std::vector<Json> threads = ScenarioFile(crowd.scenario, format).report({"why"})["threads"].items();
    CHECK(threads.size() == crowd.threads.size());
    for (const Json& thread : threads) {
      const Crowd::Account& truth = crowd.threads.at(thread["tid"].integer());
      CHECK(thread["running_ns"].integer() == truth.runtime_ns);
      CHECK(thread["runnable_ns"].integer() == truth.delay_ns);
      std::int64_t waited = 0;
      std::int64_t explained = 0;
      for (const Json& wait : thread["waits"].items()) {
        waited += wait["ns"].integer();
        for (const Json& cause : wait["causes"].items()) explained += cause["ns"].integer();
      }
      CHECK(waited == crowd.duration_ns - truth.runtime_ns - truth.delay_ns);
      CHECK(explained == waited);
    }
  }
}

TEST_CASE("in simpleperf's files, the C library's frames give the reasons", "[why]") {
  const Json report =
      run_tsuite({"why", "-i", "-", "--format", "json"}, simpleperf_file(GENERATE(false, true))).json();
  std::string waits;
  for (const Json& wait : report["threads"].items().at(0)["waits"].items())
    waits += fmt::format("{} {}\n", wait["ns"].integer() / 1000, wait["reason"].text());
  CHECK(waits == "100000 poll\n50000 condition\n20000 user-lock\n10000 other\n");
}

TEST_CASE("a request that completes as its thread leaves the CPU still belongs to the wait", "[why]") {
  Scenario story;
  story.run(1000, 0, logger).add(1010, 0, "block_rq_issue", {disk, 8, 8, "R"});
  story.add(1018, 1, "block_rq_complete", {disk, 8, 8, 0, "R"}).in_interrupt();
  // The second wait is ended by an interrupt that completes nothing.
  for (const std::int64_t us : {1020, 1040}) {
    story.run(us, 0, idle, Scenario::uninterruptible).with_stack("submit_bio_wait;schedule");
    story.wake(us + 3, 1, logger, 0).in_interrupt().run(us + 10, 0, logger);
  }
  const Json wait = thread_of(ScenarioFile(story).report({"why"}), logger)["waits"].items().at(0);
  CHECK(wait["count"].integer() == 2);
  CHECK(wait["devices"].dump() == R"([{"name":"254:0","requests":1,"total_ns":8000,"max_ns":8000}])");
}

TEST_CASE("two writers' requests are counted, and only they wait on disk, in every format", "[block]") {
  // There are no stacks. A request takes 200 us, but for one of 12 ms; the server's wait has no request.
  Scenario story;
  std::int64_t us = 1'000'000;
  story.run(us, 1, server).run(us + 1, 1, idle, Scenario::uninterruptible);
  for (int i = 0; i < 600; ++i) {
    const Task writer{50 + i / 300, "dd"};
    const int sectors = i < 300 ? 32 : 8;
    const std::int64_t latency = i == 123 ? 12'000 : 200;
    story.run(us + 10, 0, writer).add(us + 20, 0, "block_rq_issue", {disk, 32 * i, sectors, "WS"});
    story.run(us + 30, 0, idle, Scenario::uninterruptible);
    us += 20 + latency;
    story.add(us, 0, "block_rq_complete", {disk, 32 * i, sectors, 0, "WS"}).in_interrupt();
    story.wake(us + 1, 0, writer, 0).in_interrupt();
  }
  story.wake(us + 1000, 1, server, 1).in_interrupt().run(us + 1010, 1, server);

  for (const std::string& format : all_formats()) {
    INFO(format);
    const ScenarioFile file(story, format);
    const Json block = file.report({"block", "latency", "--over", "9ms"});
    const Json device = block["devices"].items().at(0);
    CHECK(device["name"].text() == "254:0");
    CHECK(device["requests"].integer() == 600);
    CHECK(device["bytes"].integer() == std::int64_t{300} * (16384 + 4096));
    CHECK(device["total_ns"].integer() == 131'800'000);
    CHECK(device["max_ns"].integer() == 12'000'000);
    REQUIRE(block["threads"].items().size() == 2);
    for (const Json& thread : block["threads"].items()) {
      CHECK(thread["comm"].text() == "dd");
      CHECK(thread["requests"].integer() == 300);
    }
    REQUIRE(block["slow"].items().size() == 1);
    CHECK(block["slow"].items()[0]["latency_ns"].integer() == 12'000'000);

    std::map<std::int64_t, std::int64_t> disk_waits;
    for (const Json& thread : file.report({"why"})["threads"].items()) {
      for (const Json& wait : thread["waits"].items()) {
        if (wait["reason"].text() == "disk") disk_waits[thread["tid"].integer()] += wait["count"].integer();
      }
    }
    CHECK(disk_waits == std::map<std::int64_t, std::int64_t>{{50, 300}, {51, 300}});
  }
}

}  // namespace
}  // namespace tsuite::test
