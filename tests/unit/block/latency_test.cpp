#include "block/latency.hpp"

#include <fmt/core.h>

#include "block/render.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/story.hpp"

namespace tsuite::block {
namespace {

using enum BlockIo::Phase;
using Lines = std::vector<std::string>;

constexpr std::uint32_t vda = 254U << 20U;
constexpr std::uint64_t no_sector = ~std::uint64_t{0};
// The story keeps one thread on each CPU.
constexpr Cpu db = 0;
constexpr Cpu backup = 1;
constexpr Cpu kworker = 2;
constexpr Cpu irq = 3;

struct Disk {
  Disk() {
    story.thread(7, "db").thread(8, "backup").thread(9, "kworker/0:1H");
    story.place(db, 7).place(backup, 8).place(kworker, 9).begin(0);
  }

  Disk& step(std::int64_t us, Cpu cpu, BlockIo::Phase phase, std::string_view rwbs, std::uint64_t sector,
             std::uint32_t sectors, std::int16_t error = 0) {
    story.add(us, cpu, BlockIo{sector, vda, sectors, story.catalog.intern(rwbs), error, phase});
    if (cpu == irq) story.in_interrupt();
    return *this;
  }

  /// Each request, as it ends: "db read 100+8, queued 2, served 10".
  Lines play() {
    story.end(1000);
    const auto us = [](std::optional<Nanos> time) {
      return time ? std::to_string(time->count() / 1000) : "?";
    };
    Lines lines;
    LatencyAnalysis analysis(story.timeline());
    analysis.report_slow(0_ns, [&](const SlowRequest& slow) {
      const Request& request = slow.request;
      lines.push_back(fmt::format("{} {} {}+{}, queued {}, served {}{}",
                                  slow.submitter.comm.value_or("nobody"), operation_name(request.operation),
                                  request.sector, request.bytes / 512, us(request.queue_time()),
                                  us(request.service_time()), slow.finished ? "" : ", unfinished"));
    });
    story.play({&analysis});
    result = analysis.result();
    return lines;
  }

  test::Story story;
  LatencyResult result;
};

TEST_CASE("a request belongs to the thread that made it, whoever issues it", "[block]") {
  Disk disk;
  disk.step(10, db, get_request, "RS", 100, 8)
      .step(11, db, start, "RS", 100, 8)
      .step(12, db, insert, "RS", 100, 8);
  disk.step(15, kworker, issue, "RS", 100, 8).step(45, irq, complete, "RS", 100, 8);
  CHECK(disk.play() == Lines{"db read 100+8, queued 5, served 30"});
}

TEST_CASE("a passthrough command completes, though only its completion has a length", "[block]") {
  Disk disk;
  disk.step(5, backup, issue, "NS", 0, 8);  // writes zeroes
  disk.step(10, db, start, "N", 0, 0).step(12, db, issue, "N", 0, 0);
  disk.step(812, irq, complete, "N", no_sector, GENERATE(0U, 1U, 8U)).step(905, irq, complete, "NS", 0, 8);
  CHECK(disk.play() == Lines{"db other 0+0, queued 2, served 800", "backup other 0+8, queued ?, served 900"});
}

TEST_CASE("without its creation a request has no queue time, and without its issue it is left out",
          "[block]") {
  Disk disk;
  disk.step(5, irq, complete, "W", 500, 8)
      .step(10, db, issue, "W", 100, 8)
      .step(30, irq, complete, "W", 100, 8);
  CHECK(disk.play() == Lines{"db write 100+8, queued ?, served 20"});
  const Json json = render_latency(disk.result, {.format = Format::json}).json;
  CHECK(json["devices"].items().at(0)["queue"]["p50_ns"].is_null());
}

TEST_CASE("two requests for one sector are two, and a read is not a write", "[block]") {
  Disk disk;
  disk.step(10, db, start, "R", 100, 8).step(11, backup, start, "R", 100, 8).step(12, db, start, "W", 100, 8);
  disk.step(20, db, issue, "R", 100, 8).step(22, db, issue, "R", 100, 8).step(24, db, issue, "W", 100, 8);
  disk.step(30, irq, complete, "W", 100, 8)
      .step(40, irq, complete, "R", 100, 8)
      .step(50, irq, complete, "R", 100, 8);
  CHECK(disk.play() == Lines{"db write 100+8, queued 12, served 6", "db read 100+8, queued 10, served 20",
                             "backup read 100+8, queued 11, served 28"});
}

TEST_CASE("merged requests are one, whether or not the merges were traced", "[block]") {
  const bool traced = GENERATE(true, false);
  Disk disk;
  disk.step(10, backup, get_request, "W", 116, 8).step(11, db, get_request, "W", 100, 8);
  if (traced) {
    disk.step(12, db, front_merge, "W", 92, 8)
        .step(13, db, back_merge, "W", 108, 8)
        .step(14, db, merge, "W", 116, 8);
  }
  disk.step(20, db, issue, "W", 92, 32).step(60, irq, complete, "W", 92, 32);
  // Nothing of the parts is left to be taken for this one.
  disk.step(100, db, get_request, "W", 116, 8)
      .step(101, db, issue, "W", 116, 8)
      .step(110, irq, complete, "W", 116, 8);
  CHECK(disk.play() ==
        Lines{"backup write 92+32, queued 10, served 40", "db write 116+8, queued 1, served 9"});
  CHECK(disk.result.devices.at(0).totals.merges == (traced ? 3 : 1));
}

TEST_CASE("a request ends with its last piece, and a requeue puts it back in the queue", "[block]") {
  Disk disk;
  disk.step(10, db, insert, "R", 100, 24)
      .step(12, db, issue, "R", 100, 24)
      .step(20, irq, complete, "R", 100, 8);
  disk.step(21, irq, requeue, "R", 108, 16).step(25, kworker, insert, "R", 108, 16);
  disk.step(30, kworker, issue, "R", 108, 16).step(40, irq, complete, "R", 108, 8);
  disk.step(50, irq, complete, "R", 116, 8, -5);
  CHECK(disk.play() == Lines{"db read 100+24, queued 20, served 20"});
  CHECK(render_latency(disk.result, {}).notes == Lines{"254:0: 1 request failed.", "254:0: 1 requeue."});
}

TEST_CASE("one flush of the device serves all who asked for one", "[block]") {
  Disk disk;
  disk.step(10, db, get_request, "FWS", 0, 0).step(11, db, start, "FWS", 0, 0);
  disk.step(12, backup, get_request, "FWS", 0, 0).step(13, backup, start, "FWS", 0, 0);
  disk.step(20, kworker, issue, "FF", 0, 0).step(70, irq, complete, "FF", no_sector, 0);
  disk.step(71, irq, complete, "WS", 0, 0).step(72, irq, complete, "WS", 0, 0);
  CHECK(disk.play() == Lines{"db flush 0+0, queued 10, served 51", "backup flush 0+0, queued 8, served 52"});
}

TEST_CASE("where only the flush itself was traced, it is nobody's", "[block]") {
  Disk disk;
  disk.step(20, kworker, issue, "FF", 0, 0).step(70, irq, complete, "FF", no_sector, 0);
  disk.step(71, irq, complete, "WS", 0, 0);
  CHECK(disk.play() == Lines{"nobody flush 0+0, queued ?, served 50"});
}

TEST_CASE("a write between two flushes completes twice, and counts once", "[block]") {
  Disk disk;
  disk.step(10, db, get_request, "FWFSM", 100, 8);
  disk.step(12, kworker, issue, "FF", 0, 0).step(20, irq, complete, "FF", no_sector, 0);
  disk.step(22, kworker, issue, "WSM", 100, 8).step(30, irq, complete, "WSM", 100, 8);
  disk.step(32, kworker, issue, "FF", 0, 0).step(40, irq, complete, "FF", no_sector, 0);
  disk.step(41, irq, complete, "WSM", 100, 0);
  // A device that can force a write through needs no flush for it.
  disk.step(50, db, get_request, "WFS", 200, 8)
      .step(51, db, issue, "WFS", 200, 8)
      .step(60, irq, complete, "WFS", 200, 8);
  CHECK(disk.play() == Lines{"db flush 0+0, queued ?, served 8", "db flush 0+0, queued ?, served 8",
                             "db write 100+8, queued 12, served 19", "db write 200+8, queued 1, served 9"});
}

TEST_CASE("no request is timed across lost events", "[block]") {
  Disk disk;
  disk.step(10, db, issue, "R", 100, 8);
  disk.story.add(20, irq, Lost{{20_us, 50_us}, 3});
  disk.step(30, db, issue, "R", 100, 8)
      .step(500, db, issue, "R", 100, 8)
      .step(510, irq, complete, "R", 100, 8);
  CHECK(disk.play() == Lines{"db read 100+8, queued ?, served 10"});
  CHECK(disk.result.warnings.at(0).text() == "2 block requests are left out, since events were missing");
}

TEST_CASE("a request that hangs is told of, and is in no percentile", "[block]") {
  Disk disk;
  disk.step(10, db, insert, "D", 100, 2048).step(20, db, issue, "D", 100, 2048);
  CHECK(disk.play() == Lines{"db discard 100+2048, queued 10, served 980, unfinished"});
  CHECK(disk.result.devices.at(0).totals.latency.count() == 0);
  CHECK(render_latency(disk.result, {}).notes.back() ==
        "254:0: 1 request unfinished at the end, for up to 990 us.");
}

TEST_CASE("a target and a window narrow the devices' rows too", "[block]") {
  Disk disk;
  disk.story.scope.target.comms = {"db"};
  disk.story.scope.time = {15_us, 100_us};
  disk.story.add(0, no_cpu, DeviceName{vda, disk.story.catalog.intern("vda")});
  disk.step(1, db, issue, "R", 1, 8).step(5, irq, complete, "R", 1, 8);
  disk.step(10, db, insert, "R", 100, 8)
      .step(12, db, issue, "R", 100, 8)
      .step(42, irq, complete, "R", 100, 8);
  disk.step(50, backup, issue, "R", 200, 8).step(60, irq, complete, "R", 200, 8);
  disk.step(200, db, issue, "R", 300, 8).step(210, irq, complete, "R", 300, 8);
  disk.play();
  const Report report = render_latency(disk.result, {});
  CHECK(render_table(report.tables.at(0), {}) ==
        "DEVICE  OP    REQUESTS     BYTES  QUEUE P50  QUEUE P99  SERVICE P50  SERVICE P99  SLOWEST\n"
        "vda     read         1  4.00 KiB    2.00 us    2.00 us      30.0 us      30.0 us  32.0 us\n");
  CHECK(render_table(report.tables.at(1), {}) ==
        "THREAD  TID  DEVICE  OP    REQUESTS     BYTES    TOTAL  QUEUE P99  SERVICE P50      P99\n"
        "db        7  vda     read         1  4.00 KiB  32.0 us    2.00 us      30.0 us  30.0 us\n");
}

TEST_CASE("a submitter from outside the PID namespace is marked in every format", "[block]") {
  Disk disk;
  disk.story.info.pid_namespace = true;
  disk.step(10, db, issue, "R", 100, 8).step(40, irq, complete, "R", 100, 8).play();
  const auto report = [&](Format format) { return render_latency(disk.result, {format}); };
  CHECK(report(Format::table).tables.at(1).rows.at(0).cells.at(1).display() == "7*");
  CHECK(render_csv(report(Format::csv).tables.at(0), {}, {.host_ids = true}).ends_with(",tid\n"));
  CHECK(report(Format::json).json["threads"].items().at(0)["host_ids"].boolean());
  CHECK(slow_fields({.submitter = disk.result.threads.at(0).submitter}).json()["host_ids"].boolean());
}

}  // namespace
}  // namespace tsuite::block
