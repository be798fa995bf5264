// The whole capture, through a Session, on kernels that no test machine has.
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "common/capture/overlap.hpp"
#include "session/session.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulated_kernel.hpp"

namespace tsuite::test {
namespace {

using Attempt = SimulatedKernel::Attempt;

constexpr int pool = 1000;  // the workers' process
constexpr Nanos window = 200_ms;

Task worker(int cpu) { return {pool + cpu, "worker"}; }

/// How each CPU's worker lives: it is woken, waits for the CPU, runs, and sleeps.
struct Load {
  int first_cpu = 0;
  int cpus = 4;
  int rounds = 10;
  int period_us = 10'000;
  int delay_us = 30;
  int run_us = 500;
};

void run_workers(SimulatedKernel& kernel, const Load& load) {
  const Task idle;
  Trace trace;
  for (int cpu = load.first_cpu; cpu < load.cpus; ++cpu) {
    kernel.add_thread(pool, worker(cpu), 'S', cpu);
    for (int round = 0; round < load.rounds; ++round) {
      const std::int64_t woken = SimulatedKernel::start_us + 1000 + round * load.period_us + cpu;
      trace.push_back(woke(woken, cpu, idle, worker(cpu)));
      trace.push_back(switched(woken + load.delay_us, cpu, idle, 0, worker(cpu)));
      trace.push_back(switched(woken + load.delay_us + load.run_us, cpu, worker(cpu), 1, idle));
      trace.back().kernel_stack = {0xffffffff81000100, 0xffffffff81000200};
    }
  }
  kernel.play(trace);
}

struct Options {
  bool stacks = true;
  bool targeted = false;
  std::optional<std::uint64_t> buffer_size;
  Features needs = {Feature::switches};
  Nanos duration = window;
  Pace pace = Pace::brief;
};

SessionRequest request_for(SimulatedKernel& kernel, const Options& options = {}) {
  SessionRequest request{
      .source = CaptureRequest{.duration = options.duration,
                               .call_graph = options.stacks ? CallGraph::dwarf : CallGraph::none,
                               .buffer_size = options.buffer_size,
                               .pace = options.pace,
                               .kernel = &kernel},
      .wants = {Feature::wakeups, Feature::switch_stacks},
      .needs = options.needs};
  if (options.targeted) request.scope.target.pids = {LocalTid{pool}};
  return request;
}

/// What the timeline makes of the workers.
struct Totals : Observer {
  struct Worker {
    int runs = 0;
    int stacks = 0;  // waits that have one of their own
    int borrowed = 0;
    Nanos running, delayed, blocked, unknown;
  };

  Totals(SimulatedKernel& kernel, const Options& options = {}) {
    Session session(request_for(kernel, options));
    session.play({this});
    summary = session.summary();
  }
  void on_run(const Run& run) override {
    if (run.thread == nullptr) return;
    ++of(run.thread).runs;
    of(run.thread).running += run.span.length();
  }
  void on_wait(const Wait& wait) override {
    of(wait.thread).delayed += wait.queued.length();
    of(wait.thread).blocked += wait.blocked.length();
    of(wait.thread).stacks += wait.stack != StackId::none && !wait.estimated ? 1 : 0;
    of(wait.thread).borrowed += wait.estimated ? 1 : 0;
  }
  void on_gap(const Gap& gap) override { of(gap.thread).unknown += gap.span.length(); }

  Worker& of(const Thread* thread) { return workers[raw(thread->tid) - pool]; }
  std::vector<int> stacks() const {
    std::vector<int> counts;
    counts.reserve(workers.size());
    for (const auto& entry : workers) counts.push_back(entry.second.stacks);
    return counts;
  }
  /// Apart from the want of kernel symbols, which a simulated kernel always has.
  std::vector<Warning> doubts() const {
    std::vector<Warning> found = summary.warnings;
    std::erase_if(found, [](const Warning& warning) { return warning.name == "no_kernel_symbols"; });
    return found;
  }

  std::map<int, Worker> workers;  // by CPU
  TraceSummary summary;
};

std::vector<Event> events_of(SimulatedKernel& kernel) {
  Session session(request_for(kernel));
  std::vector<Event> events;
  for (auto batch = session.next(); !batch.empty(); batch = session.next())
    events.insert(events.end(), batch.begin(), batch.end());
  return events;
}

/// The trace must fail, and leave nothing behind.
Error failure_of(SimulatedKernel& kernel, const Options& options = {}) {
  const int priority = getpriority(PRIO_PROCESS, 0);
  try {
    const Totals totals(kernel, options);
  } catch (const Error& error) {
    CHECK(kernel.open_objects() == 0);
    CHECK(getpriority(PRIO_PROCESS, 0) == priority);
    return error;
  }
  FAIL("the trace succeeded");
  return Error("");
}

SimulatedKernel::Fault tracepoints_fail(int error, Cpu cpu) {
  return [=](const Attempt& attempt) {
    return attempt.type == PERF_TYPE_TRACEPOINT && attempt.cpu == cpu ? error : 0;
  };
}

TEST_CASE("256 CPUs add up exactly", "[capture][simulated]") {
  SimulatedKernel kernel(256);
  run_workers(kernel, {.cpus = 256, .rounds = 4, .period_us = 45'000});
  const Totals totals(kernel);
  CHECK(totals.summary.cpus == 256);
  CHECK(totals.summary.window.length() == window);
  CHECK(totals.summary.events == 256 * 4 * 3);
  CHECK(totals.doubts().empty());
  REQUIRE(totals.workers.size() == 256);
  for (const auto& entry : totals.workers) {
    CAPTURE(entry.first);
    const Totals::Worker& each = entry.second;
    CHECK((each.runs == 4 && each.stacks == 4));
    CHECK((each.running == 2000_us && each.delayed == 120_us && each.blocked == window - 2120_us));
  }
  CHECK(kernel.open_objects() == 0);
}

TEST_CASE("batches that are made ahead add up exactly, and can be stopped", "[capture][simulated]") {
  const Load load{.cpus = 64, .rounds = 1000, .period_us = 100, .delay_us = 10, .run_us = 50};
  SimulatedKernel kernel(load.cpus);
  run_workers(kernel, load);
  if (GENERATE(false, true)) {
    Session session(request_for(kernel, {.stacks = false, .duration = 60_s}));
    while (session.next().size() < Overlap::large_batch) continue;
    session.stop();
    while (!session.next().empty()) continue;
    CHECK(session.summary().cost.value().duration < 1_s);
    return;
  }
  const Totals totals(kernel, {.stacks = false});
  REQUIRE(std::ssize(totals.workers) == load.cpus);
  for (const auto& [cpu, times] : totals.workers) CHECK((times.running == 50_ms && times.delayed == 10_ms));
}

TEST_CASE("a big process's threads get their cgroups from its list, but for those elsewhere",
          "[capture][simulated]") {
  SimulatedKernel kernel(1);
  kernel.files["/proc/self/mountinfo"] = "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";
  kernel.files["/proc/1000/task/1000/cgroup"] = "0::/web\n";
  kernel.files["/proc/1000/task/1007/cgroup"] = "0::/web/odd\n";
  for (int index = 0; index < 300; ++index) {
    kernel.add_thread(pool, worker(index), 'S', 0);
    if (index != 7) kernel.files["/sys/fs/cgroup/web/cgroup.threads"] += std::to_string(pool + index) + "\n";
  }
  SessionRequest request = request_for(kernel, {.stacks = false});
  request.wants.add(Feature::cgroups);
  Session session(request);
  session.play({});
  REQUIRE(session.timeline().threads().size() == 300);
  for (const Thread* thread : session.timeline().threads())
    CHECK(session.catalog().name(thread->cgroup) == (thread->tid == Tid{1007} ? "/web/odd" : "/web"));
}

TEST_CASE("a ring that is a little late changes nothing", "[capture][simulated]") {
  SimulatedKernel kernel(4);
  kernel.page_delay[1] = 1900_us;
  kernel.sample_delay[2] = 4900_us;
  // Events are dense enough that every drain cuts between some event and its sample.
  run_workers(kernel, {.rounds = 180, .period_us = 1000});
  const Totals totals(kernel, {.targeted = GENERATE(false, true)});
  CHECK(totals.stacks() == std::vector{180, 180, 180, 180});
  for (const auto& entry : totals.workers) {
    CHECK((entry.second.running == 500_us * 180 && entry.second.delayed == 30_us * 180));
  }
  CHECK(totals.doubts().empty());
}

TEST_CASE("a sample that comes after its switch has gone still reaches a long wait", "[capture][simulated]") {
  SimulatedKernel kernel(4);
  kernel.sample_delay[2] = 30_ms;
  run_workers(kernel, {.rounds = 2, .period_us = 100'000});
  CHECK(Totals(kernel).stacks() == std::vector{2, 2, 2, 2});
}

TEST_CASE("pages that are very late lose no event, and the stream stays in order", "[capture][simulated]") {
  SimulatedKernel kernel(4);
  kernel.page_delay[1] = 40_ms;
  run_workers(kernel, {});
  const std::vector<Event> events = events_of(kernel);
  CHECK(std::ranges::is_sorted(events, {}, &Event::time));
  std::string late;
  for (const Event& event : events) {
    if (event.cpu == 1) late += event.as<Wakeup>() != nullptr ? 'w' : (event.tid == Tid::idle ? 'i' : 'o');
  }
  CHECK(late == "wiowiowiowiowiowiowiowiowiowio");
}

TEST_CASE("overwritten pages are counted, and their time is unknown", "[capture][simulated]") {
  SimulatedKernel kernel(2);
  run_workers(kernel, {.cpus = 1, .rounds = 1000, .period_us = 10, .delay_us = 2, .run_us = 5});
  const Totals totals(kernel, {.stacks = false, .buffer_size = 8192});
  CHECK(totals.summary.lost_events > 0);
  CHECK(totals.summary.events + totals.summary.lost_events == 3000);
  REQUIRE(totals.doubts().size() == 1);
  CHECK(totals.doubts()[0].name == "lost_events");
  const Totals::Worker& only = totals.workers.at(0);
  CHECK(only.unknown > 0_ns);
  CHECK(only.running + only.delayed + only.blocked + only.unknown == window);
}

TEST_CASE("a full perf ring costs stacks, and says how many", "[capture][simulated]") {
  SimulatedKernel kernel(1);
  kernel.add_thread(pool, worker(0), 'R', 0);
  Trace trace;
  for (int round = 0; round < 101; ++round) {
    // A burst of deep stacks, and one more whose sample tells of the loss.
    const std::int64_t time = SimulatedKernel::start_us + (round < 100 ? 100 + round * 8 : 100'000);
    trace.push_back(switched(time, 0, worker(0), 0, {}));
    trace.back().kernel_stack.assign(120, 0xffffffff81000100);
    trace.push_back(switched(time + 5, 0, {}, 0, worker(0)));
  }
  kernel.play(trace);
  const Totals totals(kernel, {.buffer_size = 65536});
  REQUIRE(totals.doubts().size() == 1);
  CHECK(totals.doubts()[0].name == "lost_samples");
  CHECK(totals.doubts()[0].count + static_cast<std::uint64_t>(totals.workers.at(0).stacks) == 101);
  CHECK(totals.workers.at(0).delayed == 5_us * 101);
}

TEST_CASE("a storm keeps exact totals with only some of its stacks", "[capture][simulated]") {
  SimulatedKernel kernel(2);
  run_workers(kernel, {.cpus = 1, .rounds = 3000, .period_us = 50, .delay_us = 10, .run_us = 20});
  const Totals totals(kernel, {.targeted = GENERATE(false, true)});
  const Totals::Worker& storm = totals.workers.at(0);
  CHECK((storm.runs == 3000 && storm.running == 20_us * 3000 && storm.delayed == 10_us * 3000));
  CHECK(storm.stacks > 400);
  CHECK(storm.stacks < 1000);
}

TEST_CASE("beside a storm, a frugal capture glimpses a quiet thread, and leaves no wait without a stack",
          "[capture][simulated]") {
  const bool storm = GENERATE(false, true);
  SimulatedKernel kernel(2);
  run_workers(kernel, {.first_cpu = 1, .cpus = 2, .rounds = 400});
  run_workers(kernel, {.cpus = 1, .rounds = storm ? 39'000 : 1, .period_us = 100, .run_us = 20});
  const Totals totals(kernel, {.targeted = GENERATE(false, true), .duration = 4_s, .pace = Pace::frugal});
  const Totals::Worker& quiet = totals.workers.at(1);
  CHECK((quiet.runs == 400 && quiet.delayed == 30_us * 400));
  CHECK(quiet.stacks + quiet.borrowed == 400);
  CHECK((storm ? quiet.stacks > 50 && quiet.stacks < 150 : quiet.stacks == 400));
  CHECK(totals.workers.at(0).runs == (storm ? 39'000 : 1));
  CHECK(totals.doubts().empty());
  CHECK(kernel.open_objects() == 0);
}

TEST_CASE("a crowd of quiet threads is rationed, and one that stands apart is not", "[capture][simulated]") {
  constexpr int members = 200;
  constexpr int loner = 1000;
  constexpr int rounds = 70;
  SimulatedKernel kernel(1);
  const Task idle;
  Trace trace;
  for (int turn = 0; turn <= members; ++turn) {
    const Task task = worker(turn == members ? loner : turn);
    kernel.add_thread(pool, task, 'S', 0);
    for (int round = 0; round < rounds; ++round) {
      const std::int64_t woken = SimulatedKernel::start_us + 1000 + round * 10'000 + turn * 40;
      trace.push_back(woke(woken, 0, idle, task));
      trace.push_back(switched(woken + 10, 0, idle, 0, task));
      trace.push_back(switched(woken + 30, 0, task, 1, idle));
      trace.back().kernel_stack = {0xffffffff81000100, 0xffffffff81000200};
    }
  }
  kernel.play(trace);
  const Totals totals(kernel, {.targeted = GENERATE(false, true), .duration = 750_ms});
  CHECK(totals.workers.at(loner).stacks == rounds);
  const Totals::Worker& member = totals.workers.at(members / 2);
  CHECK((member.runs == rounds && member.running == 20_us * rounds));
  CHECK(member.stacks > 20);
  CHECK(member.stacks < 35);
}

TEST_CASE("a CPU that goes offline as its events open costs the others nothing", "[capture][simulated]") {
  SimulatedKernel kernel(4);
  run_workers(kernel, {});
  SECTION("at the ring") {
    kernel.open_fault = [](const Attempt& attempt) { return attempt.cpu == 1 ? ENODEV : 0; };
  }
  SECTION("at the open") { kernel.open_fault = tracepoints_fail(ENODEV, 1); }
  SECTION("just after it") { kernel.start_fault = tracepoints_fail(ENODEV, 1); }
  CHECK(Totals(kernel).stacks() == std::vector{10, 0, 10, 10});
}

TEST_CASE("the first CPU going offline is not taken for a refusal", "[capture][simulated]") {
  SimulatedKernel kernel(4);
  run_workers(kernel, {});
  kernel.open_fault = [](const Attempt& attempt) { return attempt.cpu == 0 ? ENODEV : 0; };
  CHECK(Totals(kernel).stacks() == std::vector{0, 10, 10, 10});
}

TEST_CASE("a CPU that comes online gets events of its own", "[capture][simulated]") {
  SimulatedKernel kernel(2);
  run_workers(kernel, {.cpus = 2, .rounds = 2, .period_us = 160'000});
  kernel.open_fault = [&](const Attempt& attempt) {
    return attempt.cpu == 1 && kernel.now() < 1_us * SimulatedKernel::start_us + 50_ms ? ENODEV : 0;
  };
  CHECK(Totals(kernel, {.targeted = GENERATE(false, true)}).stacks() == std::vector{2, 1});
}

TEST_CASE("an open that fails names the event and the cause", "[capture][simulated]") {
  SimulatedKernel kernel(4);
  run_workers(kernel, {});
  const Options options{.targeted = GENERATE(false, true)};
  SECTION("no descriptors") {
    kernel.open_fault = tracepoints_fail(EMFILE, 2);
    const Error error = failure_of(kernel, options);
    CHECK(std::string(error.what()) == "cannot open the tracepoint sched_switch: Too many open files");
    CHECK(error.hint() == "raise the limit with ulimit -n");
  }
  SECTION("no right") {
    kernel.open_fault = tracepoints_fail(EACCES, 0);
    const Error error = failure_of(kernel, options);
    // Which obstacle it names depends on who runs the test.
    CHECK(std::string(error.what()).starts_with("cannot open the tracepoint sched_switch: "));
    CHECK((!error.hint().empty() && error.hint() != "see: tsuite doctor"));
  }
  SECTION("a filter that is refused") {
    kernel.start_fault = tracepoints_fail(EINVAL, 3);
    CHECK(std::string(failure_of(kernel, options).what()) ==
          "cannot set up the tracepoint sched_switch: Invalid argument");
  }
}

TEST_CASE("no event is on a thread, and only the target's stacks are copied", "[capture][simulated]") {
  constexpr int stranger = pool + 4;
  SimulatedKernel kernel(4);
  run_workers(kernel, {.rounds = 3000, .period_us = 50, .delay_us = 10, .run_us = 20});
  kernel.add_thread(stranger, {stranger, "stranger"}, 'S', 0);
  for (int tid = 2000; tid < 6000; tid += 2) kernel.add_thread(pool, {tid, "spare"}, 'S', 0);
  std::vector<Attempt> started;
  std::size_t most_open = 0;
  kernel.start_fault = [&](const Attempt& attempt) {
    started.push_back(attempt);
    most_open = std::max(most_open, kernel.open_objects());
    return 0;
  };
  const Totals totals(kernel, {.targeted = true});
  CHECK(totals.workers.at(3).runs == 3000);
  CHECK(totals.workers.at(3).stacks > 400);
  CHECK(most_open < 4 * 16);
  CHECK(std::ranges::count(started, LocalTid::none, &Attempt::tid) == std::ssize(started));
  CHECK(std::ranges::count(started, true, &Attempt::copies_stack) > 0);
  CHECK(std::ranges::none_of(started, [](const Attempt& attempt) {
    return attempt.copies_stack &&
           std::ranges::any_of(std::array{1, stranger, 2001, 5001, 7000},
                               [&](int tid) { return passes_filter(attempt.filter, tid); });
  }));
}

TEST_CASE("without root, one thread whose events cannot be opened is a doubt, not a failure",
          "[capture][simulated]") {
  SimulatedKernel kernel(4);
  run_workers(kernel, {});
  kernel.tracefs_refusal = Error("cannot trace the scheduler: it needs root", "use sudo");
  kernel.open_fault = [](const Attempt& attempt) {
    return attempt.tid == LocalTid::none ? EACCES : (raw(attempt.tid) == pool + 2 ? EMFILE : 0);
  };
  Totals totals(kernel, {.targeted = true});
  for (const int cpu : {0, 1, 2, 3}) CHECK(totals.workers[cpu].runs == (cpu == 2 ? 0 : 10));
  const std::vector<Warning> doubts = totals.doubts();
  const auto unfollowed = std::ranges::find(doubts, "unfollowed_threads", &Warning::name);
  REQUIRE(unfollowed != doubts.end());
  CHECK(unfollowed->text() ==
        "1 of the target's threads gave no samples: cannot open the target's events: Too many open files");
}

TEST_CASE("a missing tracepoint fails only the trace that needs it", "[capture][simulated]") {
  SimulatedKernel kernel(4);
  run_workers(kernel, {});
  kernel.missing_tracepoints = {"sched_migrate_task", "contention_begin"};
  SECTION("not needed") { CHECK(Totals(kernel).summary.events == 4 * 10 * 3); }
  SECTION("needed by the report") {
    const Error error = failure_of(kernel, {.needs = {Feature::kernel_locks}});
    CHECK(std::string(error.what()).starts_with("this report needs lock:contention_begin"));
  }
  SECTION("needed by any") {
    kernel.missing_tracepoints = {"sched_waking"};
    CHECK(std::string(failure_of(kernel).what()) ==
          "this kernel lacks the sched_switch and sched_waking tracepoints");
  }
}

TEST_CASE("without tracefs, a target is still traced by its own switch records", "[capture][simulated]") {
  SimulatedKernel kernel(4);
  run_workers(kernel, {});
  kernel.tracefs_refusal = Error("cannot trace the scheduler: it needs root", "use sudo");
  kernel.open_fault = [](const Attempt& attempt) { return attempt.tid == LocalTid::none ? EACCES : 0; };
  CHECK(failure_of(kernel).hint() == "use sudo");
  const Totals totals(kernel, {.targeted = true});
  REQUIRE(totals.workers.size() == 4);
  for (const auto& entry : totals.workers) CHECK((entry.second.runs == 10 && entry.second.running == 5_ms));
  REQUIRE(totals.doubts().size() == 1);
  CHECK(totals.doubts()[0].name == "switch_records_only");
}

}  // namespace
}  // namespace tsuite::test
