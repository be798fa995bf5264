#include <fmt/core.h>

#include "common/base/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/unit/why/why_support.hpp"
#include "why/findings/findings.hpp"

namespace tsuite::why {
namespace {

using Kind = LimitStat::Kind;
using test::contains;

constexpr std::uint32_t disk = 8U << 20U;
constexpr const char* reading = "vfs_read filemap_read filemap_get_pages folio_wait_bit_common io_schedule";
constexpr const char* writing = "vfs_write ext4_file_write_iter iomap_dio_rw blk_io_schedule";
constexpr const char* swapping = "handle_mm_fault do_swap_page __folio_lock_or_retry io_schedule";

/// One second, in which thread 7 waits ten times at one place.
struct Incident {
  struct Waits {
    std::int64_t each_us = 90'000;
    std::int64_t request_us = 200;  // 0 for none
    std::uint32_t device = disk;
  };

  Incident(std::string_view kernel_frames, const Waits& waits) {
    std::string stack = "main;serve";
    for (const std::string_view frame : split(kernel_frames, ' ')) stack += fmt::format(";{}_[k]", frame);
    const Call call{.syscall = story.catalog.intern("read"),
                    .object = story.catalog.intern("/srv/index.dat")};
    story.thread(7, "web").thread(8, "other").run(0, 0, 7).begin(0);
    story.add(0, no_cpu, DeviceName{disk, story.catalog.intern("sda")});
    story.add(1, 1, request(disk, BlockIo::Phase::issue)).add(2, 1, request(disk, BlockIo::Phase::complete));
    for (std::int64_t us = 1000; us < 1'000'000; us += 100'000) {
      const std::int64_t end = us + waits.each_us;
      story.run(us, 0, 0, TaskState::uninterruptible).with_stack(stack).with_call(call);
      if (waits.request_us != 0) {
        story.add(end - waits.request_us, 0, request(waits.device, BlockIo::Phase::issue));
        story.add(end, 0, request(waits.device, BlockIo::Phase::complete)).in_interrupt();
      }
      story.wake(end, 0, 7).in_interrupt().run(end, 0, 7);
    }
    story.end(1'000'000);
  }
  explicit Incident(std::string_view kernel_frames) : Incident(kernel_frames, Waits{}) {}

  BlockIo request(std::uint32_t device, BlockIo::Phase phase) {
    return {.sector = 8, .device = device, .sectors = 8, .rwbs = story.catalog.intern("W"), .phase = phase};
  }

  /// The counter starts where it is about to wrap.
  Incident& limit(Kind kind, std::uint64_t size, std::uint32_t growth, int tid = 7,
                  const char* cgroup = "/web") {
    LimitStat stat{size, 0xfffffff0, story.catalog.intern(cgroup), kind <= Kind::memory_high ? 0 : disk,
                   kind};
    story.add(0, no_cpu, stat).last().tid = Tid{tid};
    stat.hits += growth;
    story.add(1'000'000, no_cpu, stat).last().tid = Tid{tid};
    return *this;
  }

  /// "KIND OBJECT: SUMMARY" of the first finding.
  std::string verdict() {
    const WhyResult result = explain(story);
    const Findings findings = find_causes(result);
    if (findings.list.empty()) return "none";
    const Wording wording = word_finding(findings.list.front());
    return fmt::format("{} {}: {}", kind_name(findings.list.front().kind), wording.object, wording.summary);
  }
  std::string kind() {
    const std::string text = verdict();
    return text.substr(0, text.find(' '));
  }

  test::Story story;
};

constexpr std::uint64_t mebibyte = 1 << 20;

TEST_CASE("a memory limit is blamed for reads only while pages are being read back", "[why][why-limits]") {
  CHECK(Incident(reading).limit(Kind::memory_max, 32 * mebibyte, 5000).verdict() ==
        "memory-limit /web: web (7) lost 90% of its time to the 32.0 MiB memory limit of /web, reading back "
        "evicted pages of index.dat, in serve.");
  CHECK(Incident(reading).limit(Kind::memory_max, mebibyte, 0).kind() == "disk");
  CHECK(Incident(reading).limit(Kind::memory_max, mebibyte, 1).kind() == "disk");
  CHECK(Incident(reading).limit(Kind::memory_max, mebibyte, 5000, 8).kind() == "disk");
  CHECK(Incident(writing).limit(Kind::memory_max, mebibyte, 5000).kind() == "disk");
}

TEST_CASE("of nested memory limits, the one that bites is named", "[why][why-limits]") {
  Incident incident(reading);
  incident.limit(Kind::memory_max, mebibyte, 0, 7, "/pod/web")
      .limit(Kind::memory_max, 2 * mebibyte, 900, 7, "/pod");
  CHECK(incident.verdict().starts_with("memory-limit /pod:"));
}

TEST_CASE("a process without readings goes by its cgroup", "[why][why-limits]") {
  Incident incident(reading);
  incident.story.thread(7, "web", 7, "/web/job");
  CHECK(incident.limit(Kind::memory_max, mebibyte, 5000, 8).kind() == "memory-limit");
}

TEST_CASE("readings outside the window say nothing of it", "[why][why-limits]") {
  Incident incident(reading);
  incident.limit(Kind::memory_max, mebibyte, 0);
  Event later = incident.story.last();
  later.time = 2_s;
  std::get<LimitStat>(later.payload).hits += 5000;
  incident.story.events.push_back(later);
  CHECK(incident.kind() == "disk");
}

TEST_CASE("reclaim and memory.high show in the stack, with or without readings", "[why][why-limits]") {
  const char* over_high = "irqentry_exit __mem_cgroup_handle_over_high schedule_timeout";
  const char* reclaim = "vfs_write try_charge_memcg try_to_free_mem_cgroup_pages reclaim_throttle";
  CHECK(contains(Incident(over_high).limit(Kind::memory_high, mebibyte, 1).verdict(),
                 "1.00 MiB memory.high of /web"));
  CHECK(
      Incident(over_high).limit(Kind::memory_high, mebibyte, 0).verdict().starts_with("memory-limit /web:"));
  CHECK(contains(Incident(over_high).verdict(), "a cgroup's memory.high"));
  CHECK(Incident(reclaim).limit(Kind::memory_max, mebibyte, 1).verdict().starts_with("memory-limit /web:"));
  CHECK(Incident(reclaim).limit(Kind::memory_max, mebibyte, 0).verdict().starts_with("memory-limit :"));
  CHECK(Incident("hrtimer_nanosleep do_nanosleep").limit(Kind::memory_max, mebibyte, 5000).kind() == "none");
}

TEST_CASE("swap is named, with the limit that causes it", "[why][why-limits]") {
  const std::string limited = Incident(swapping).limit(Kind::memory_max, mebibyte, 1).verdict();
  CHECK((limited.starts_with("memory-limit /web:") && contains(limited, "from swap")));
  CHECK(Incident(swapping).limit(Kind::memory_max, mebibyte, 0).verdict().starts_with("page-fault swap:"));
  CHECK(!contains(Incident("handle_mm_fault do_swap_page migration_entry_wait").verdict(), "swap"));
}

TEST_CASE("an I/O limit is blamed for waits beyond their requests, at its rate", "[why][why-limits]") {
  CHECK(Incident(writing).limit(Kind::write_bytes, mebibyte, 1000).verdict() ==
        "io-limit /web: web (7) lost 90% of its time to the 1.00 MiB/s write limit of /web on sda, writing "
        "index.dat, in serve.");
  CHECK(contains(Incident(reading).limit(Kind::read_requests, 10, 10).verdict(), "10 IOPS read limit"));
  CHECK(Incident(writing).limit(Kind::write_bytes, mebibyte, 300).kind() == "disk");
  CHECK(Incident(writing, {.request_us = 80'000}).limit(Kind::write_bytes, mebibyte, 1000).kind() == "disk");
  CHECK(Incident(reading).limit(Kind::write_bytes, mebibyte, 1000).kind() == "disk");
  CHECK(Incident(writing, {.device = disk + 16}).limit(Kind::write_bytes, mebibyte, 1000).kind() == "disk");
}

TEST_CASE("bursts that take as long as the limit needs are put down to it, with a hedge",
          "[why][why-limits]") {
  CHECK(contains(Incident(writing, {.each_us = 20'000}).limit(Kind::write_bytes, mebibyte, 205).verdict(),
                 "what seems to be the 1.00 MiB/s write limit"));
  CHECK(Incident(writing, {.each_us = 20'000}).limit(Kind::write_bytes, mebibyte, 600).kind() == "disk");
}

TEST_CASE("a pause for dirty pages is a limit, and a cgroup's if its writes are throttled",
          "[why][why-limits]") {
  const char* dirty =
      "vfs_write balance_dirty_pages_ratelimited_flags balance_dirty_pages io_schedule_timeout";
  CHECK(Incident(dirty, {.request_us = 0}).verdict().starts_with("io-limit vm.dirty_ratio:"));
  CHECK(Incident(dirty, {.request_us = 0})
            .limit(Kind::write_bytes, mebibyte, 9000)
            .verdict()
            .starts_with("io-limit /web:"));
}

/// Thread 5 is put off its CPU for three quarters of each period, and 6 is woken meanwhile for another.
void tell_barred(test::Story& story) {
  story.info.features.add(Feature::cgroups);
  story.thread(5, "app").thread(6, "app", 5).run(0, 1, 6).run(0, 1, 0).begin(0);
  for (std::int64_t us = 0; us < 400'000; us += 100'000) {
    story.run(us, 0, 5).run(us + 25'000, 0, 0, TaskState::running);
    story.wake(us + 50'000, 1, 6).in_interrupt().run(us + 100'000, 1, 6).run(us + 100'100, 1, 0);
  }
  story.run(400'000, 0, 5).end(400'200);
}

TEST_CASE("a thread that is kept off an idle CPU was throttled, though no reading says so",
          "[why][why-limits]") {
  test::Story story;
  tell_barred(story);
  const WhyResult result = explain(story);
  const Findings findings = find_causes(result);
  REQUIRE(findings.list.size() == 1);
  CHECK(findings.list[0].kind == FindingKind::cpu_quota);
  CHECK(findings.list[0].time == 500_ms);
  CHECK(result.warnings.back().name == "maybe_throttled");
  CHECK(result.warnings.back().count == 2);
}

TEST_CASE("a quota that is read only by its effect has no name, and clears a neighbour",
          "[why][why-limits]") {
  test::Story story;
  story.info.features.add(Feature::cgroups);
  story.thread(5, "app").thread(9, "neighbour", 9, "/../../other").run(0, 0, 5).begin(0);
  CgroupStat above{.cgroup = story.catalog.intern("/..")};
  story.add(0, no_cpu, above).run(25'000, 0, 9, TaskState::running).run(100'000, 0, 5);
  above.throttled = 75_ms;
  story.add(100'000, no_cpu, above).end(100'000);
  const WhyResult result = explain(story);
  const Finding finding = find_causes(result).list.at(0);
  CHECK((finding.kind == FindingKind::cpu_quota && finding.time == 75_ms));
  CHECK(word_finding(finding).object.empty());
  CHECK(result.warnings.back().name == "maybe_throttled");
}

TEST_CASE("a CPU that is slow to wake is no sign of a quota", "[why][why-limits]") {
  test::Story story;
  story.info.features.add(Feature::cgroups);
  story.thread(5, "app").run(0, 0, 5).begin(0).run(10, 0, 0).wake(1000, 0, 5).in_interrupt();
  story.run(90'000, 0, 5).end(100'000);
  const WhyResult result = explain(story);
  CHECK(find_causes(result).list.at(0).kind == FindingKind::run_queue);
  for (const Warning& warning : result.warnings) CHECK(warning.name != "maybe_throttled");
}

}  // namespace
}  // namespace tsuite::why
