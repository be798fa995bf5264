// A flight recording must tell of its window what the whole trace would have told.
#include <fmt/core.h>

#include <algorithm>

#include "common/base/hash_map.hpp"
#include "common/base/strings.hpp"
#include "common/recording/flight_recorder.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/recordings.hpp"

namespace tsuite::test {
namespace {

using recording::FlightRecorder;
using Lines = std::vector<std::string>;

/// Each interval of a window, as a line.
class Transcript : public Observer {
 public:
  Transcript(std::span<const Event> events, const TraceInfo& info, const Catalog& catalog, Span time)
      : catalog_(catalog) {
    Timeline timeline(info, catalog, {.target = info.target, .time = time});
    timeline.add(*this);
    timeline.feed(events);
    timeline.finish();
    window = timeline.summary().window;
    std::sort(lines.begin(), lines.end());
  }

  void on_run(const Run& run) override {
    say(run.thread, run.span, fmt::format("{} cpu {}", run.unknown ? "unknown" : "ran on", run.cpu));
  }
  void on_gap(const Gap& gap) override { say(gap.thread, gap.span, "unknown"); }
  void on_wait(const Wait& wait) override {
    say(wait.thread, wait.blocked,
        fmt::format("{} in {} {}", state_letters(wait.state), join(catalog_.labels(wait.stack), ";"),
                    catalog_.name(catalog_.call(wait.call).syscall)));
    say(wait.thread, wait.queued,
        fmt::format("{} cpu {}", wait.preempted() ? "preempted on" : "woken on", wait.cpu));
  }

  Lines lines;
  Span window;

 private:
  void say(const Thread* thread, Span span, const std::string& what) {
    if (span.empty()) return;
    const std::string who = thread == nullptr
                                ? "idle"
                                : fmt::format("{}{} {}/{} {}", thread->selected ? "*" : "",
                                              catalog_.name(thread->comm), thread->shown_pid().value_or(-1),
                                              thread->shown_tid(), catalog_.name(thread->cgroup));
    lines.push_back(
        fmt::format("{}: {} {}-{}", who, what, span.begin.count() / 1000, span.end.count() / 1000));
  }

  const Catalog& catalog_;
};

std::string save(FlightRecorder& recorder) {
  std::string bytes;
  recorder.save([&](std::string_view more) { bytes += more; });
  return bytes;
}

std::string last_of(Story& story, Nanos length) {
  FlightRecorder recorder(story.info, story.catalog, length, UINT64_MAX);
  recorder.add(story.events);
  return save(recorder);
}

Transcript transcript(const ReadBack& back) {
  return {back.events, back.info, back.catalog, {0_ns, Nanos::max()}};
}

/// Eight threads wake, preempt and block at random on two CPUs, a step each microsecond.
void tell_random(Story& story, int steps, int seed) {
  for (int tid = 1; tid <= 8; ++tid) story.thread(tid, fmt::format("t{}", tid));
  story.begin(0);
  std::vector<int> asleep{1, 2, 3, 4, 5, 6, 7, 8};
  std::array<std::vector<int>, 2> queues;
  std::array<int, 2> running{};
  for (int step = 1; step <= steps; ++step) {
    const std::size_t dice = hash_of(seed, step) >> 8U;
    const Cpu cpu = dice % 2;
    std::vector<int>& queue = queues[cpu];
    if (dice / 2 % 5 < 2 && !asleep.empty()) {
      std::swap(asleep[dice / 16 % asleep.size()], asleep.back());
      story.wake(step, cpu, asleep.back());
      queue.push_back(asleep.back());
      asleep.pop_back();
    } else if (running[cpu] != 0 || !queue.empty()) {
      const int next = queue.empty() ? 0 : queue.front();
      if (next != 0) queue.erase(queue.begin());
      const bool preempted = next != 0 && dice / 16 % 3 == 0;
      story.run(step, cpu, next, preempted ? TaskState::preempted : TaskState::sleeping);
      story.with_stack(fmt::format("main;f{}", dice / 64 % 3));
      if (running[cpu] != 0) (preempted ? queue : asleep).push_back(running[cpu]);
      running[cpu] = next;
    }
  }
  story.end(steps + 1);
}

TEST_CASE("Threads whose events were all dropped keep their names, states and stacks", "[recording]") {
  Story story;
  story.thread(7, "sleeper", 7, "/web")
      .thread(8, "spinner", 7, "/web")
      .thread(9, "starved")
      .thread(10, "gone");
  story.add(0, no_cpu, DeviceName{1, story.catalog.intern("sda")});
  story.add(0, no_cpu, Doubt{story.catalog.intern("hidden"), story.catalog.intern("symbols are hidden")});
  story.add(0, no_cpu, Doubt{story.catalog.intern("old"), story.catalog.intern("old stacks were lost"), 3});
  story.begin(0).run(1, 0, 10).run(2, 0, 7, TaskState::dead).run(3, 0, 8, TaskState::uninterruptible);
  story.with_stack("main;read").with_call({.syscall = story.catalog.intern("read")});
  story.wake(4, 0, 9).end(1000);

  const ReadBack back(last_of(story, 100_us));
  CHECK(transcript(back).lines == Lines{"*sleeper 7/7 /web: D in main;read read 900-1000",
                                        "*spinner 7/8 /web: ran on cpu 0 900-1000",
                                        "*starved 9/9 /: woken on cpu 0 900-1000"});
  CHECK(contains(spelled_out(back.events, back.catalog), "device 1 'sda'"));
  CHECK(back.doubts() == Lines{"symbols are hidden"});
}

TEST_CASE("The target's descendants stay selected when the processes between have died", "[recording]") {
  Story story;
  story.info.target.pids = {LocalTid{7}};
  const auto fork = [&](int child, std::string_view comm) {
    return Fork{Tid{child}, story.catalog.intern(comm), Fork::Kind::process};
  };
  story.thread(7, "shell").thread(20, "bystander").begin(0).run(1, 0, 20).run(2, 0, 7);
  story.add(3, 0, fork(8, "t8"))
      .add(4, 0, fork(10, "t10"))
      .wake(5, 0, 8)
      .run(6, 0, 8)
      .add(7, 0, fork(9, "t9"));
  story.wake(8, 0, 9).wake(9, 0, 10).run(10, 0, 9, TaskState::dead).run(11, 0, 10).run(12, 0, 0).end(1000);

  const ReadBack back(last_of(story, 100_us));
  CHECK(back.info.target.pids == std::vector{LocalTid{7}, LocalTid{9}});
  CHECK(transcript(back).lines == Lines{"*shell 7/7 /: S in   900-1000", "*t10 10/10 /: S in   900-1000",
                                        "*t9 9/9 /: S in   900-1000", "bystander 20/20 /: S in   900-1000",
                                        "idle: ran on cpu 0 900-1000"});
}

TEST_CASE("The ids that the user sees in a PID namespace outlive the events that bound them", "[recording]") {
  Story story;
  story.info.pid_namespace = true;
  story.info.target.pids = {LocalTid{2}};
  story.begin(0).run(1, 0, 5000).add(2, 0, ThreadInfo{.local_tid = LocalTid{3}, .local_pid = LocalTid{2}});
  story.run(3, 0, 0).wake(950, 0, 5000).run(960, 0, 5000).end(1000);
  CHECK(transcript(ReadBack(last_of(story, 100_us))).lines ==
        Lines{"*t5000 2/3 : S in   900-950", "*t5000 2/3 : ran on cpu 0 960-1000",
              "*t5000 2/3 : woken on cpu 0 950-960", "idle: ran on cpu 0 900-960"});
}

TEST_CASE("The latest facts of the living outlast their events, behind their threads", "[recording]") {
  Story story;
  const auto name = [&](std::string_view text) { return story.catalog.intern(text); };
  const auto tell = [&](int us, int tid, const Payload& payload) {
    story.add(us, no_cpu, payload).last().tid = Tid{tid};
  };
  story.thread(7, "server").thread(8, "helper", 7).thread(9, "gone").thread(10, "waiter", 7).begin(0);
  story.run(1, 0, 9).run(1, 1, 10).run(2, 1, 0).with_stack("main;take");
  tell(3, 9, CommandLine{name("gone --soon")});
  tell(3, 7, CommandLine{name("server -v")});
  tell(4, 7, SocketInfo{.socket = name("tcp a"), .sent = 1});
  tell(5, 8, SocketInfo{.socket = name("tcp a"), .sent = 2});
  tell(6, 7, LimitStat{.limit = 64, .hits = 3, .cgroup = name("/web")});
  tell(7, 10, LockOwner{7_us, Tid{7}});
  for (const int us : {8, 9}) story.add(us, 1, CpuTimes{1_ns * (us - 7)}).last().tid = Tid::none;
  story.run(10, 0, 8, TaskState::dead).run(11, 0, 0, TaskState::dead).end(12'000'000);

  const ReadBack back(last_of(story, 1_s));
  std::vector<Event> facts;
  for (const Event& event : back.events) {
    if (event.as<ThreadInfo>() != nullptr) CHECK(facts.empty());
    if (event.payload.index() >= Payload(LockOwner{}).index()) facts.push_back(event);
  }
  CHECK(spelled_out(facts, back.catalog) ==
        "3000 65535 0 0 7 command-line 'server -v' - -\n"
        "5000 65535 0 0 7 socket 'tcp a' -1 0 0 2 0 0 0 - -\n"
        "6000 65535 0 0 7 limit 64 3 '/web' 0 0 - -\n"
        "9000 1 0 0 -1 cpu-times 2 0 0 - -\n"
        "11000000000 65535 0 0 10 lock-owner 11000000000 7 - -\n");
}

TEST_CASE("Of many sockets, only the latest are carried over", "[recording]") {
  Story story;
  story.thread(7, "server").begin(0);
  for (int index = 1; index <= 20'000; ++index) {
    story.add(index, no_cpu, SocketInfo{story.catalog.intern(std::to_string(index))}).last().tid = Tid{7};
  }
  const ReadBack back(last_of(story.end(1'000'000), 1_ms));
  CHECK(back.events.size() < recording::StandingFacts::most_sockets + 10);
  CHECK(contains(spelled_out(back.events, back.catalog), "socket '20000'"));
}

TEST_CASE("A trace shorter than the flight recorder's length is saved whole", "[recording]") {
  Story story;
  tell_random(story, 50, 1);
  const ReadBack back(last_of(story, 1_s));
  CHECK(spelled_out(back.events, back.catalog) == spelled_out(story.events, story.catalog));
}

TEST_CASE("Each of many saves holds the intervals that the whole trace has in its window", "[recording]") {
  Story story;
  tell_random(story, 600, GENERATE(1, 2, 3, 4, 5));
  FlightRecorder recorder(story.info, story.catalog, 100'500_ns, UINT64_MAX);
  for (std::size_t fed = 0; fed + 70 <= story.events.size();) {
    recorder.add(std::span(story.events).subspan(fed, 70));
    fed += 70;
    const Transcript saved = transcript(ReadBack(save(recorder)));
    const Nanos now = story.events[fed - 1].time;
    REQUIRE(saved.window == Span{std::max(0_ns, now - 100'500_ns), now});
    REQUIRE(saved.lines ==
            Transcript(std::span(story.events).first(fed), story.info, story.catalog, saved.window).lines);
  }
}

TEST_CASE("The flight recorder keeps to its memory, and says when that shortens the window", "[recording]") {
  Story story;
  tell_random(story, 160'000, 1);
  constexpr std::uint64_t limit = 120'000;
  FlightRecorder recorder(story.info, story.catalog, 1_s, limit);
  for (const Event& event : story.events) {
    recorder.add({&event, 1});
    if (recorder.size() > limit) FAIL(recorder.size());
  }
  const ReadBack back(save(recorder));
  CHECK(back.events.size() > 30'000);
  CHECK(back.events.size() < 100'000);
  CHECK(back.events.back().time == story.events.back().time);
  CHECK(back.doubts() ==
        Lines{"the flight recorder's memory held less than the time asked of --last; raise --max-size"});
}

}  // namespace
}  // namespace tsuite::test
