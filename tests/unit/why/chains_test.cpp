#include <algorithm>
#include <map>

#include "tests/support/catch.hpp"
#include "tests/unit/why/why_support.hpp"
#include "why/report/render.hpp"
#include "why/report/root_causes.hpp"

namespace tsuite::why {
namespace {

using test::Story;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed << 32U) {}
  std::size_t below(std::size_t limit) { return mix(mix(++state_)) % limit; }

 private:
  std::uint64_t state_;
};

/// Threads that run, sleep, wake each other and are preempted at random, with some events lost.
void tell_at_random(Story& story, std::uint64_t seed, int threads, int steps) {
  const char* stacks[] = {"main;a;pipe_read_[k]", "main;b;pthread_mutex_lock;futex_wait_[k]",
                          "main;c;ep_poll_[k]", "main;d;io_schedule_[k]", "worker_thread_[k]"};
  Dice dice(seed);
  std::vector<int> asleep;
  std::vector<int> runnable;
  std::vector<int> on_cpu(3);
  const auto take = [&](std::vector<int>& from) {
    std::swap(from[dice.below(from.size())], from.back());
    const int tid = from.back();
    from.pop_back();
    return tid;
  };
  for (int tid = 1; tid <= threads; ++tid)
    story.thread(asleep.emplace_back(tid), "pool-" + std::to_string(tid), 1);
  story.begin(0);
  std::int64_t now = 0;
  for (int step = 0; step < steps; ++step, now += static_cast<std::int64_t>(dice.below(20))) {
    const auto cpu = static_cast<Cpu>(dice.below(on_cpu.size()));
    const std::size_t move = dice.below(1000);
    if (move == 0) {
      story.add(now, cpu, Lost{{1_us * now, 1_us * now + 30_us}, 1});
    } else if (move < 400 && !asleep.empty()) {
      // The first thread is seldom woken, so that its waits reach back into its wakers' totals.
      const int tid = take(asleep);
      if (tid == 1 && dice.below(200) != 0) {
        asleep.push_back(tid);
        continue;
      }
      story.wake(now, cpu, runnable.emplace_back(tid));
      if (on_cpu[cpu] == 0 || move < 20) story.in_interrupt();
    } else if (on_cpu[cpu] != 0 || !runnable.empty()) {
      const int prev = std::exchange(on_cpu[cpu], runnable.empty() ? 0 : take(runnable));
      const bool sleeps = move < 900;
      story.run(now, cpu, on_cpu[cpu], sleeps ? TaskState::sleeping : TaskState::running);
      if (prev != 0) (sleeps ? asleep : runnable).push_back(prev);
      if (prev != 0 && sleeps) story.with_stack(stacks[dice.below(std::size(stacks))]);
    }
  }
  story.end(now);
}

/// The number of causes, at any hop, whose own causes do not add up to them.
int count_unbalanced(const Cause& cause) {
  int wrong = 0;
  Nanos sum;
  for (const Cause& next : cause.causes) {
    sum += next.time;
    wrong += count_unbalanced(next);
  }
  const bool balanced = is_blocked(cause.place->doing) ? sum == cause.time : cause.causes.empty();
  return wrong + (balanced && cause.time > 0_ns ? 0 : 1);
}

int count_unbalanced(const Json& cause) {
  int wrong = 0;
  std::int64_t sum = 0;
  for (const Json& next : cause["causes"].items()) {
    sum += next["ns"].integer();
    wrong += count_unbalanced(next);
  }
  return wrong + (sum == 0 || sum == cause["ns"].integer() ? 0 : 1);
}

TEST_CASE("time adds up at every level, whatever happens", "[why]") {
  const int seed = GENERATE(1, 2, 3, 4, 5, 6);
  INFO("seed " << seed);
  Story story;
  tell_at_random(story, static_cast<std::uint64_t>(seed), seed % 3 == 0 ? 70 : 3 + seed, 20'000);
  const WhyResult result = explain(story, {.stalls = true, .most_causes = seed % 2 == 0 ? 300U : 5'000U});

  Nanos off_cpu;
  for (const ThreadTimes& times : result.threads) {
    CHECK(times.wall() == result.window.length());
    Nanos waits;
    int unbalanced = 0;
    for (const Cause& wait : times.waits) {
      waits += wait.time;
      unbalanced += count_unbalanced(wait);
    }
    CHECK(waits == times.blocked);
    CHECK(unbalanced == 0);
    CHECK(times.estimated_causes <= times.blocked);
    off_cpu += times.blocked + times.runnable;
  }
  Nanos roots;
  for (const RootCause& root : root_causes(result)) roots += root.line.time;
  CHECK(roots == off_cpu);

  const Json first =
      render(result, story.catalog, {Format::json}, {.entries = 1}).json["threads"].items().at(0);
  for (const Json& wait : first["waits"].items()) CHECK(count_unbalanced(wait) == 0);
  CHECK_FALSE(render_screen(result, {.least_share = 0.001}).tables.empty());
}

TEST_CASE("memory does not grow with the length of the trace", "[why]") {
  Story story;
  tell_at_random(story, 7, 4, 100'000);
  std::size_t size = 0;
  explain(story, {.most_causes = 500}, &size);
  CHECK(size < 2 * 500 + 4 * (2 * History::exact_waits + 24 * 24));
}

/// Thread 1 waits throughout for thread 2, which spends 10 us running and 30 us waiting for thread 3, over
/// and over. Thread 3 runs for those 30 us.
void tell_ping_pong(Story& story, int rounds, int waiters) {
  story.thread(2, "client").thread(3, "server");
  for (int n = 0; n < waiters; ++n) story.thread(10 + n, "waiter");
  story.scope.target.comms = {"waiter"};
  story.begin(0).run(0, 1, 3).run(0, 1, 0).with_stack("main;accept;pipe_read_[k]");
  for (int n = 0; n < waiters; ++n)
    story.run(0, 2, 10 + n).run(0, 2, 0).with_stack("main;await;pipe_read_[k]");
  story.run(0, 0, 2);
  std::int64_t now = 0;
  for (int round = 0; round < rounds; ++round, now += 40) {
    story.wake(now + 10, 0, 3, 1)
        .run(now + 10, 0, 0)
        .with_stack("main;ask;pipe_read_[k]")
        .run(now + 10, 1, 3);
    story.wake(now + 40, 1, 2, 0)
        .run(now + 40, 1, 0)
        .with_stack("main;accept;pipe_read_[k]")
        .run(now + 40, 0, 2);
  }
  for (int n = 0; n < waiters; ++n) story.wake(now, 0, 10 + n, 2);
  story.end(now + 1);
}

TEST_CASE("a long wait for a busy thread is explained from its totals, and says so", "[why]") {
  Story story;
  tell_ping_pong(story, 20'000, 1);
  const WhyResult result = explain(story);
  const ThreadTimes& waiter = times_of(result, 10);
  const std::vector<Cause>& causes = waiter.waits.at(0).causes;
  REQUIRE(causes.size() == 2);
  CHECK(causes[0].place->doing == Activity::pipe);
  CHECK(ratio(causes[0].time, waiter.blocked) == Approx(0.75).margin(1e-6));
  // The server waits too, but never while the client waits for it.
  REQUIRE(causes[0].causes.size() == 1);
  CHECK(causes[0].causes[0].thread->name.comm == "server");
  CHECK(causes[0].causes[0].place->doing == Activity::running);
  CHECK(ratio(waiter.estimated_causes, waiter.blocked) > 0.9);
}

TEST_CASE("a waker whose switch-in is missing has not been running all along", "[why]") {
  const bool wakeup_seen = GENERATE(true, false);
  Story story;
  story.thread(1, "waiter").thread(2, "holder").thread(3, "worker").begin(0).run(0, 2, 3);
  story.run(0, 0, 1).run(0, 0, 0).with_stack("main;await;pipe_read_[k]");
  story.run(0, 1, 2).run(0, 1, 0).with_stack("main;ask;pipe_read_[k]");
  if (wakeup_seen) story.wake(400'000, 2, 2, 1);
  story.place(1, 2).wake(401'000, 1, 1, 0).run(401'010, 0, 1).run(401'100, 1, 0).end(402'000);
  const WhyResult result = explain(story);
  const std::vector<Cause>& causes = times_of(result, 1).waits.at(0).causes;
  REQUIRE(causes.size() == (wakeup_seen ? 2 : 1));
  CHECK(causes.back().place->unexplained == Unexplained::gap);
  CHECK(causes.back().time == (wakeup_seen ? 1_ms : 401_ms));
  if (!wakeup_seen) return;
  CHECK(causes[0].place->doing == Activity::pipe);
  CHECK(causes[0].causes.at(0).thread->name.comm == "worker");
}

TEST_CASE("when there is too much to follow, samples give the same answer on average", "[why]") {
  Story story;
  tell_ping_pong(story, 500, 2'000);
  const WhyResult result = explain(story);
  Nanos sampled;
  Nanos of_that_running;
  for (const ThreadTimes& times : result.threads) {
    if (times.estimated_causes != times.blocked) continue;
    sampled += times.blocked;
    for (const Cause& cause : times.waits.at(0).causes) {
      if (cause.place->doing == Activity::running) of_that_running += cause.time;
    }
  }
  REQUIRE(sampled > 20_ms * 1'000);
  CHECK(ratio(of_that_running, sampled) == Approx(0.25).margin(0.04));
}

TEST_CASE("in a storm on one lock, the waits that are followed stand for the rest", "[why]") {
  constexpr int threads = 40;
  constexpr int turns = 40'000;
  Story story;
  for (int tid = 1; tid <= threads; ++tid) story.thread(tid, "worker", 1);
  story.begin(0).run(0, 0, 1);
  const StackId stack = story.stack("main;post;pthread_mutex_lock;futex_wait_[k]");
  for (std::int64_t turn = 1; turn <= turns; ++turn) {
    const int next = static_cast<int>(turn % threads) + 1;
    story.wake(40 * turn - 10, 0, next).run(40 * turn, 0, next).last().stack = stack;
  }
  const WhyResult result = explain(story.end(40 * turns + 1));
  Nanos working;
  Nanos blocked;
  Nanos estimated;
  for (const RootCause& root : root_causes(result)) {
    if (root.kind == RootCause::Kind::cpu) working += root.line.time;
  }
  for (const ThreadTimes& times : result.threads) {
    blocked += times.blocked;
    estimated += times.estimated_causes;
  }
  // For 30 us of each turn the holder runs, and for 10 us the next one waits for the CPU.
  CHECK(ratio(estimated, blocked) > 0.5);
  CHECK(ratio(working, blocked) == Approx(0.75).margin(0.04));
}

TEST_CASE("the time before a waker was born is put down to its parent", "[why]") {
  Story story;
  story.thread(1, "reader").thread(2, "shell").scope.target.comms = {"reader"};
  story.begin(0).run(0, 0, 1).run(0, 1, 2).run(0, 0, 0).with_stack("main;pipe_read_[k]");
  story.add(70, 1, Fork{Tid{3}, story.catalog.intern("shell"), Fork::Kind::process});
  story.add(70, 1, Wakeup{Tid{3}, story.catalog.intern("shell"), 120, 1, Wakeup::Phase::created});
  story.run(70, 1, 3).wake(100, 1, 1, 0).run(100, 0, 1).end(110);
  const WhyResult result = explain(story);
  const std::vector<RootCause> roots = root_causes(result);
  std::map<int, Nanos> running;
  for (const RootCause& root : roots) {
    CHECK(root.kind == RootCause::Kind::cpu);
    for (const CausePart& part : root.line.parts) running[*part.thread->name.tid] += part.time;
  }
  CHECK(running == std::map<int, Nanos>{{2, 70_us}, {3, 30_us}});
}

}  // namespace
}  // namespace tsuite::why
