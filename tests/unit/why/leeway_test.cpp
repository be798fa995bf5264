// Where stacks are estimated or missing, each row of why, offcpu and lock says how far off it can be.
#include <fmt/core.h>

#include <map>
#include <random>

#include "lock/report/render.hpp"
#include "offcpu/stack_report.hpp"
#include "tests/support/process.hpp"
#include "tests/unit/lock/lock_story.hpp"
#include "tests/unit/why/why_support.hpp"
#include "why/report/render.hpp"

namespace tsuite::test {
namespace {

/// A worker's wait at "site_N" for "lock_N", which the flusher ends. Without `sampled` it has no stack.
void wait_for(Story& story, int tid, int site, Span span, bool sampled, bool rationed) {
  const auto cpu = static_cast<Cpu>(tid);
  story.run(span.begin.count() / 1000, cpu, 0).last().rationed = rationed;
  if (sampled) {
    story.with_stack(fmt::format("serve;site_{};pthread_mutex_lock;futex_wait_[k]", site))
        .with_call(futex(story, 0x4000 + 64U * static_cast<unsigned>(site), plain_wait, 2,
                         fmt::format("lock_{}", site)));
  }
  story.wake(span.end.count() / 1000, 0, tid, cpu).run(span.end.count() / 1000, cpu, tid);
}

void cast(Story& story) {
  story.info.features.add(Feature::switch_stacks);
  story.thread(9, "flusher", 1).thread(1, "worker", 1).thread(2, "worker", 1).thread(3, "worker", 3);
  story.place(0, 9).place(1, 1).place(2, 2).place(3, 3).begin(0);
}

/// Worker 1 has 1 ms with its own stack, and 1 ms with a borrowed one. Worker 2 has 6 ms with none.
void tell_sparse(Story& story) {
  cast(story);
  wait_for(story, 1, 0, {1_ms, 2_ms}, true, true);
  wait_for(story, 1, 0, {3_ms, 4_ms}, false, true);
  wait_for(story, 2, 0, {1_ms, 7_ms}, false, false);
}

Report why_report(Story& story, Format format) {
  return why::render(why::explain(story), story.catalog, {format});
}

Report lock_report(Story& story, Format format, const lock::Settings& settings = {}) {
  return lock::lock_report(analyse(story, settings), story.catalog, {}, {format});
}

Report offcpu_report(Story& story, Format format) {
  offcpu::StackTimesAnalysis analysis(story.timeline(), {});
  story.play({&analysis});
  return offcpu::report_stacks(story.timeline(), analysis.result(), {.style = {format}});
}

std::string text_of(const Report& report) {
  std::string text;
  for (const Table& table : report.tables) text += render_table(table, {});
  for (const Warning& warning : report.warnings) text += warning.text() + "\n";
  return text + join(report.notes, "\n");
}

void check_bounds(const Json& row, std::string_view key, Nanos truth) {
  CAPTURE(row.dump());
  const std::int64_t shown = row[key].integer();
  CHECK(shown - row["estimated_ns"].integer() <= truth.count());
  CHECK(shown + row["maybe_more_ns"].integer() >= truth.count());
}

int site_of(const Json& row) { return row["stack"].items().at(1).text().back() - '0'; }

TEST_CASE("a row's true time lies within its bounds, whichever stacks were kept", "[why][lock][offcpu]") {
  std::mt19937 random(GENERATE(1U, 2U, 3U, 4U, 5U));
  const int command = GENERATE(0, 1, 2);
  Story story;
  cast(story);
  std::map<std::pair<int, int>, Nanos> truth;
  for (const int tid : {1, 2}) {
    Nanos now;
    for (int count = 0; count < 200; ++count) {
      const auto site = static_cast<int>(random() % 3);
      const Nanos length = 10_us * static_cast<std::int64_t>(1 + random() % 40);
      now += 10_us;
      wait_for(story, tid, site, {now, now + length}, random() % 4 == 0, random() % 8 != 0);
      now += length;
      truth[{tid, site}] += length;
    }
  }
  story.end(100'000);
  const auto of_both = [&](int site) { return truth[{1, site}] + truth[{2, site}]; };
  std::size_t rows = 0;
  if (command == 0) {
    const Json report = why_report(story, Format::json).json;
    for (const Json& thread : report["threads"].items()) {
      for (const Json& wait : thread["waits"].items()) {
        if (wait["stack"].is_null()) continue;
        check_bounds(wait, "ns", truth[{static_cast<int>(thread["tid"].integer()), site_of(wait)}]);
        ++rows;
      }
    }
  } else if (command == 1) {
    const Json report = lock_report(story, Format::json).json;
    for (const Json& lock : report["locks"].items()) {
      const Json waiter = lock["waiters"].items().at(0);
      check_bounds(lock, "wait_total_ns", of_both(site_of(waiter)));
      check_bounds(waiter, "ns", of_both(site_of(waiter)));
      rows += 2;
    }
  } else {
    const Json report = offcpu_report(story, Format::json).json;
    for (const Json& row : report["stacks"].items()) {
      if (row["stack"].items().size() == 1) continue;
      check_bounds(row, "ns", of_both(site_of(row)));
      rows += 2;
    }
  }
  CHECK(rows == 6);
}

TEST_CASE("time without a stack counts in the footer and in a warning, and rows show their range",
          "[why][lock][offcpu]") {
  Story story;
  tell_sparse(story);
  story.end(8000);
  std::vector<std::string> expected;
  std::string text;
  SECTION("why") {
    text = text_of(why_report(story, Format::table));
    expected = {"(between 12% and 25%, as", "75% of the blocked time has no stack",
                "Stacks are estimated or missing for 88% of the blocked time: 75% has none."};
  }
  SECTION("lock") {
    text = text_of(lock_report(story, Format::table));
    expected = {"between 1.00 ms and 8.00 ms", "1 sleep (6.00 ms) came with no stack",
                "~ Stacks are estimated or missing for 87.5% of what may be lock waits: 6.00 ms has none."};
  }
  SECTION("offcpu") {
    text = text_of(offcpu_report(story, Format::table));
    expected = {"between 1.00 ms and 8.00 ms", "75.0% of the time off the CPU is under [no stack]",
                "Stacks are estimated or missing for 87.5% of the time off the CPU."};
  }
  for (const std::string& part : expected) {
    CAPTURE(text, part);
    CHECK(contains(text, part));
  }
}

TEST_CASE("a range that could change nothing stays off the screen", "[why][lock][offcpu]") {
  Story story;
  cast(story);
  wait_for(story, 1, 0, {1_ms, 7_ms}, true, false);
  wait_for(story, 1, 0, {7100_us, 7150_us}, false, false);
  story.end(8000);
  const int command = GENERATE(0, 1, 2);
  const std::string text = text_of(command == 0   ? why_report(story, Format::table)
                                   : command == 1 ? lock_report(story, Format::table)
                                                  : offcpu_report(story, Format::table));
  CHECK(contains(text, "site_0"));
  CHECK_FALSE(contains(text, "estimated or missing"));
}

TEST_CASE("a thread is not called idle for its lack of stacks", "[why]") {
  Story story;
  cast(story);
  story.run(0, 2, 0).wake(7990, 0, 2, 2).in_interrupt().run(7990, 2, 2);
  story.run(7991, 2, 0).wake(7999, 0, 2, 2).in_interrupt().run(7999, 2, 2).end(8000);
  const std::string text = text_of(why_report(story, Format::table));
  CHECK_FALSE(contains(text, "Idle:"));
  CHECK(contains(text, "100% of the blocked time has no stack"));
}

TEST_CASE("another process's sleeps cannot be for a private lock, nor any for a traced kernel lock",
          "[lock]") {
  Story story;
  tell_sparse(story);
  wait_for(story, 3, 0, {1_ms, 3_ms}, false, false);
  story.add(100, 0, LockBegin{0xff00, spin}).with_stack("main;do_exit_[k]").add(110, 0, LockEnd{0xff00});
  story.add(200, 0, LockBegin{0xff00, spin}).last().rationed = true;
  story.add(230, 0, LockEnd{0xff00})
      .add(300, 0, LockBegin{0xff00, spin})
      .add(305, 0, LockEnd{0xff00})
      .end(8000);
  const bool by_lock = GENERATE(true, false);
  const lock::LockResult result = analyse(story, {.view = by_lock ? lock::View::lock : lock::View::caller});
  const lock::LockRow& user = result.rows.at(0);
  const lock::LockRow& kernel = result.rows.at(1);
  CHECK(user.leeway.more == (by_lock ? 6_ms : 8_ms));
  CHECK(kernel.leeway.less == (by_lock ? 0_us : 30_us));
  CHECK(kernel.leeway.more == (by_lock ? 0_us : 5_us));
  CHECK(kernel.waiters.at(0).leeway.less == 30_us);
  CHECK(kernel.waiters.at(0).leeway.more == 5_us);
}

}  // namespace
}  // namespace tsuite::test
