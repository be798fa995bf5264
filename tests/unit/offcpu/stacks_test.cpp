// `tsuite offcpu`, from a story to its report.
#include <algorithm>
#include <map>

#include "common/base/strings.hpp"
#include "offcpu/stack_report.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/story.hpp"

namespace tsuite::test {
namespace {

using offcpu::FrameSettings;
using offcpu::StackReportSettings;
using offcpu::StackSettings;
using offcpu::StateSet;

Report report_of(Story& story, const StackReportSettings& settings = {}) {
  offcpu::StackTimesAnalysis analysis(story.timeline(), settings.analysis);
  story.play({&analysis});
  return offcpu::report_stacks(story.timeline(), analysis.result(), settings);
}

std::string folded(Story& story, const StackReportSettings& settings = {}) {
  return report_of(story, settings).document({});
}

std::string warnings_of(const Report& report) {
  std::string text;
  for (const Warning& warning : report.warnings) text += warning.text() + "\n";
  return text;
}

/// A story about thread 7, which is on CPU 0 when the window opens.
struct Worker : Story {
  explicit Worker(std::string_view comm = "worker") {
    scope.target.tids = {LocalTid{7}};
    thread(7, comm).thread(8, "other").run(0, 0, 7).run(0, 1, 8).begin(1);
  }
};

/// It sleeps for 100 us and queues for 5, is preempted for 20, and waits for a disk for 300 and queues for 2.
struct Busy : Worker {
  Busy() {
    run(10, 0, 0).with_stack("main;read;vfs_read_[k];schedule_[k]");
    wake(110, 1, 7, 0).with_stack("main;write;vfs_write_[k];try_to_wake_up_[k]").run(115, 0, 7);
    run(200, 0, 9, TaskState::preempted).with_stack("main;parse").run(220, 0, 7);
    run(300, 0, 0, TaskState::uninterruptible).with_stack("main;fsync;io_schedule_[k]");
    wake(600, 1, 7, 0).in_interrupt();
    with_stack("main;spin;page_fault_[k];asm_common_interrupt_[k];blk_done_[k]").run(602, 0, 7);
    end(1001);
  }
};

TEST_CASE("a thread's lines add up to its time off the CPU, and a clean run is quiet", "[offcpu]") {
  Busy story;
  const Report report = report_of(story);
  CHECK(report.document({}) ==
        "worker;main;fsync;io_schedule_[k] 300\n"
        "worker;main;fsync;io_schedule_[k];[runqueue] 2\n"
        "worker;main;parse;[preempted] 20\n"
        "worker;main;read;vfs_read_[k];schedule_[k] 100\n"
        "worker;main;read;vfs_read_[k];schedule_[k];[runqueue] 5\n");
  CHECK(warnings_of(report).empty());
}

TEST_CASE("-U, -K and --delimited choose the frames", "[offcpu]") {
  Busy story;
  StackReportSettings settings;
  settings.analysis.filter.longest = 200_us;
  SECTION("-U") {
    settings.frames.spaces = FrameSettings::Spaces::user;
    CHECK(folded(story, settings) ==
          "worker;main;parse;[preempted] 20\nworker;main;read 100\nworker;main;read;[runqueue] 5\n");
  }
  SECTION("-K") {
    settings.frames.spaces = FrameSettings::Spaces::kernel;
    CHECK(folded(story, settings) ==
          "worker;[no kernel stack];[preempted] 20\n"
          "worker;vfs_read_[k];schedule_[k] 100\n"
          "worker;vfs_read_[k];schedule_[k];[runqueue] 5\n");
  }
  SECTION("--delimited") {
    settings.frames.delimited = true;
    CHECK(folded(story, settings) ==
          "worker;main;parse;[preempted] 20\n"
          "worker;main;read;-;vfs_read_[k];schedule_[k] 100\n"
          "worker;main;read;-;vfs_read_[k];schedule_[k];[runqueue] 5\n");
  }
}

TEST_CASE("-m and -M are inclusive, and measure from switch-out to switch-in", "[offcpu]") {
  Busy story;
  StackReportSettings settings{.frames = {.spaces = FrameSettings::Spaces::user}};
  SECTION("exactly") {
    settings.analysis.filter = {.shortest = 105_us, .longest = 105_us};
    CHECK(folded(story, settings) == "worker;main;read 100\nworker;main;read;[runqueue] 5\n");
  }
  SECTION("nothing is left") {
    settings.analysis.filter.shortest = 303_us;
    const Report report = report_of(story, settings);
    CHECK(report.document({}).empty());
    CHECK(warnings_of(report) == "no wait of the chosen threads matched, so the profile is empty\n");
  }
}

TEST_CASE("--state takes letters or a mask, and an idle worker is not a disk wait", "[offcpu]") {
  const auto letters = [](std::string_view text) {
    const std::optional<StateSet> states = StateSet::parse(text);
    std::string found = states ? "" : "refused";
    for (unsigned state = 0; states && state <= raw(TaskState::blocked); ++state) {
      if (states->has(static_cast<TaskState>(state))) found += state_letters(static_cast<TaskState>(state));
    }
    return found;
  };
  const std::map<std::string, std::string> cases = {
      {"D", "D"},      {"2", "D"},       {"S,D", "SD"},     {"DS", "SD"},        {"0x3", "SD"},
      {"0", "RR+"},    {"R", "RR+"},     {"I", "I"},        {"1026", "I"},       {"Tt", "Tt"},
      {"", "refused"}, {"d", "refused"}, {"-1", "refused"}, {"4096", "refused"}, {"32", "refused"}};
  for (const auto& [text, expected] : cases) CHECK(letters(text) == expected);

  Worker story;
  story.run(10, 0, 0, TaskState::idle).with_stack("worker_thread_[k]").wake(50, 0, 7).run(50, 0, 7);
  story.run(60, 0, 0, TaskState::uninterruptible).with_stack("io_schedule_[k]").end(90);
  CHECK(folded(story, {.analysis = {.filter = {.states = StateSet::parse("2")}}}) ==
        "worker;io_schedule_[k] 30\n");
}

TEST_CASE("a waker's stack stands upside down on the blocked time, and an interrupt has no bystander",
          "[offcpu]") {
  Busy story;
  CHECK(
      folded(story, {.analysis = {.wakers = true}}) ==
      "worker;main;fsync;io_schedule_[k];--;blk_done_[k];asm_common_interrupt_[k];[interrupt] 300\n"
      "worker;main;fsync;io_schedule_[k];[runqueue] 2\n"
      "worker;main;parse;[preempted] 20\n"
      "worker;main;read;vfs_read_[k];schedule_[k];--;try_to_wake_up_[k];vfs_write_[k];write;main;other 100\n"
      "worker;main;read;vfs_read_[k];schedule_[k];[runqueue] 5\n");
}

TEST_CASE("a wait that never ends has no waker, and one without a wakeup an unknown one", "[offcpu]") {
  Worker story;
  story.info.features.add(Feature::waker_stacks);
  story.run(10, 0, 0).with_stack("first").run(30, 0, 7).run(40, 0, 0).with_stack("second").end(100);
  CHECK(folded(story, {.analysis = {.wakers = true}}) ==
        "worker;first;--;[unknown waker] 20\nworker;second;--;[not woken] 60\n");
}

TEST_CASE("a wait without a stack says so, and its share is given", "[offcpu]") {
  Worker story;
  story.run(10, 0, 0).wake(35, 0, 7).run(35, 0, 7).run(40, 0, 0).with_stack("main").end(115);
  const Report report = report_of(story);
  CHECK(report.document({}) == "worker;[no stack] 25\nworker;main 75\n");
  CHECK(warnings_of(report) ==
        "25.0% of the time off the CPU is under [no stack]: those waits began before the trace, or their "
        "stacks were not kept\n");
}

TEST_CASE("a new thread's first wait for a CPU is not a missing stack", "[offcpu]") {
  Story story;
  story.scope.target.tids = {LocalTid{9}};
  const NameId name = story.catalog.intern("child");
  story.thread(7, "parent").run(0, 0, 7).begin(1).add(10, 0, Fork{Tid{9}, name});
  story.add(10, 0, Wakeup{Tid{9}, name, 120, 0, Wakeup::Phase::created})
      .thread(9, "child")
      .run(40, 0, 9)
      .end(50);
  const Report report = report_of(story);
  CHECK(report.document({}) == "child;[new thread];[runqueue] 30\n");
  CHECK(warnings_of(report).empty());
}

TEST_CASE("a rationed thread keeps its total, and its long wait borrows no stack", "[offcpu]") {
  Worker story;
  for (int wait = 0; wait < 4; ++wait) {
    story.run(100 + wait * 20'000, 0, 0).last().rationed = true;
    if (wait == 0) story.with_stack("main;read");
    story.wake(10'100 + wait * 20'000, 0, 7).run(10'100 + wait * 20'000, 0, 7);
  }
  story.run(100'000, 0, 0).last().rationed = true;
  story.wake(260'000, 0, 7).run(260'000, 0, 7).end(260'001);
  const Report report = report_of(story);
  CHECK(report.document({}) == "worker;[no stack] 160000\nworker;main;read 40000\n");
  CHECK(warnings_of(report).starts_with("15.0% of the time off the CPU has estimated stacks"));
}

TEST_CASE("a stack that is cut short is marked and counted, unless its user frames are not shown",
          "[offcpu]") {
  Worker story;
  story.run(10, 0, 0).with_stack("read;schedule_[k]");
  story.last().stack =
      story.catalog.intern(Stack{story.catalog.stack(story.last().stack).frames, Stack::Quality::truncated});
  story.end(50);
  SECTION("both") {
    const Report report = report_of(story);
    CHECK(report.document({}) == "worker;[truncated];read;schedule_[k] 40\n");
    REQUIRE(report.warnings.size() == 1);
    CHECK(report.warnings[0].name == "truncated_stacks");
  }
  SECTION("-K") {
    const Report report = report_of(story, {.frames = {.spaces = FrameSettings::Spaces::kernel}});
    CHECK(report.document({}) == "worker;schedule_[k] 40\n");
    CHECK(warnings_of(report).empty());
  }
}

TEST_CASE("threads of one name merge unless asked not to, under their last name", "[offcpu]") {
  Story story;
  story.thread(7, "pool").thread(8, "starting").run(0, 0, 7).run(0, 1, 8).begin(1);
  story.run(10, 0, 0).with_stack("wait").run(20, 1, 0).with_stack("wait").thread(8, "pool").end(50);
  SECTION("by comm") { CHECK(folded(story) == "pool;wait 70\n"); }
  SECTION("by thread") {
    CHECK(folded(story, {.frames = {.by_thread = true}}) == "pool/7;wait 40\npool/8;wait 30\n");
  }
}

TEST_CASE("-u and -k tell kernel threads by their stacks where the trace does not say", "[offcpu]") {
  Story story;
  story.thread(7, "app").thread(8, "kswapd0").thread(9, "mystery");
  story.run(0, 0, 7).run(0, 1, 8).run(0, 2, 9).begin(1);
  story.run(10, 0, 0)
      .with_stack("main;schedule_[k]")
      .run(10, 1, 0)
      .with_stack("kthread_[k]")
      .run(10, 2, 0)
      .end(50);
  SECTION("-u") {
    const Report report = report_of(story, {.analysis = {.threads = StackSettings::Threads::user}});
    CHECK(report.document({}) == "app;main;schedule_[k] 40\n");
    REQUIRE(report.warnings.size() == 1);
    CHECK(report.warnings[0].name == "unknown_roles");
    CHECK(report.warnings[0].count == 1);
  }
  SECTION("-k") {
    CHECK(folded(story, {.analysis = {.threads = StackSettings::Threads::kernel}}) ==
          "kswapd0;kthread_[k] 40\n");
  }
}

TEST_CASE("with --wall, samples divide the exact running time and a thread adds up to its life", "[offcpu]") {
  Busy story;  // 1000 us, of which it runs 573
  StackReportSettings settings{.analysis = {.wall = true}, .frames = {.spaces = FrameSettings::Spaces::user}};
  settings.analysis.filter.shortest = 200_us;
  const std::string waits =
      "worker;[other waits] 100\nworker;[other waits];[preempted] 20\nworker;[other waits];[runqueue] 5\n"
      "worker;main;fsync 300\nworker;main;fsync;[runqueue] 2\n";
  SECTION("sampled") {
    story.info.features.add(Feature::cpu_samples);
    const CpuSample sample{.period = 1, .weight = 10_ms};
    story.add(0, 0, sample).with_stack("main;before_the_window");
    story.add(150, 0, sample).with_stack("main;parse").add(700, 0, sample).with_stack("main;parse");
    story.add(800, 0, sample).with_stack("main;reply");
    CHECK(folded(story, settings) ==
          waits + "worker;main;parse;[on-cpu] 382\nworker;main;reply;[on-cpu] 191\n");
  }
  SECTION("not sampled") {
    const Report report = report_of(story, settings);
    CHECK(report.document({}) == "worker;[not sampled];[on-cpu] 573\n" + waits);
    REQUIRE(report.warnings.size() == 1);
    CHECK(report.warnings[0].name == "no_cpu_samples");
  }
}

TEST_CASE("with --wall, time in a hole is shown as unknown", "[offcpu]") {
  Worker story;
  story.add(20, 0, Lost{{20_us, 60_us}, 5}).run(60, 0, 0).with_stack("main").end(101);
  CHECK(folded(story, {.analysis = {.wall = true}}) ==
        "worker;[not sampled];[on-cpu] 19\nworker;[unknown time] 40\nworker;main 41\n");
}

TEST_CASE("JSON, CSV and the table hold one row for a stack, with its parts", "[offcpu]") {
  Busy story;
  StackReportSettings settings{.analysis = {.wakers = true}, .style = {.row_limit = 1}};
  SECTION("JSON") {
    settings.style.format = Format::json;
    CHECK(
        report_of(story, settings).json.dump() ==
        R"({"off_cpu_ns":427000,"estimated_ns":0,"no_stack_ns":0,"truncated_ns":0,"inferred_ns":0,)"
        R"("threads":[{"tid":7,"host_ids":false,"pid":7,"comm":"worker",)"
        R"("waits":3,"off_cpu_ns":427000,"blocked_ns":400000,)"
        R"("runqueue_ns":7000,"preempted_ns":20000,"running_ns":573000,"unknown_ns":0,"estimated_ns":0}],)"
        R"("stacks":[{"comm":"worker","tid":null,"host_ids":false,"ns":302000,"waits":1,"off_cpu_ns":302000,)"
        R"("blocked_ns":300000,"runqueue_ns":2000,"preempted_ns":0,"estimated_ns":0,"maybe_more_ns":0,)"
        R"("stack":["main","fsync","io_schedule"],)"
        R"("waker":{"comm":"[interrupt]","stack":["asm_common_interrupt","blk_done"]}}],"tasks":[]})");
  }
  SECTION("CSV") {
    settings.style.format = Format::csv;
    CHECK(render_csv(report_of(story, settings).tables.at(0), 1) ==
          "comm,tid,total_ns,waits,blocked_ns,runqueue_ns,preempted_ns,estimated_ns,stack,waker,waker_stack\n"
          "worker,,302000,1,300000,2000,0,0,\"main;fsync;io_schedule_[k]\",[interrupt],"
          "\"asm_common_interrupt_[k];blk_done_[k]\"\n");
  }
  SECTION("table") {
    settings.style.format = Format::table;
    CHECK(render_table(report_of(story, settings).tables.at(0), {.max_rows = 1}) ==
          "Off-CPU time and wakers, by stack (leaf first)\n"
          "THREAD   TOTAL   SHARE  WAITS  BLOCKED  RUNQUEUE  PREEMPTED\n"
          "worker  302 us   70.7%      1   300 us   2.00 us          0\n"
          "    io_schedule [k]\n"
          "    fsync\n"
          "    main\n"
          "  waker: [interrupt]\n"
          "    blk_done [k]\n"
          "    asm_common_interrupt [k]\n"
          "\n"
          "... 2 more stacks (-E 3 shows all)\n"
          "total   427 us  100.0%      3   400 us   7.00 us    20.0 us\n");
  }
}

TEST_CASE("without wakeups in the trace, time on the run queue is not known", "[offcpu]") {
  Worker story;
  story.info.features.remove(Feature::wakeups);
  story.run(10, 0, 0).with_stack("main").run(30, 0, 7).end(40);
  const Json row = report_of(story, {.style = {.format = Format::json}}).json["stacks"].items().at(0);
  CHECK(row["blocked_ns"].integer() == 20'000);
  CHECK(row["runqueue_ns"].is_null());
}

TEST_CASE("20,000 distinct stacks are all kept", "[offcpu]") {
  Worker story;
  for (int index = 1; index <= 20'000; ++index) {
    story.run(10 * index, 0, 0).with_stack("main;f" + std::to_string(index)).run(10 * index + 3, 0, 7);
  }
  const std::string text = folded(story);
  const std::vector<std::string_view> lines = split(text, '\n');
  CHECK(lines.size() == 20'000);
  CHECK(std::all_of(lines.begin(), lines.end(), [](std::string_view line) { return line.ends_with(" 3"); }));
}

}  // namespace
}  // namespace tsuite::test
