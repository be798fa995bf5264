// A simulated scheduler keeps its own books, and the timeline must agree with them. When its trace is then
// damaged, the timeline must still account for every moment once.
#include <algorithm>
#include <random>
#include <utility>

#include "tests/support/catch.hpp"
#include "tests/unit/timeline/recorded.hpp"

namespace tsuite::test {
namespace {

constexpr Cpu cpus = 4;

class Simulation {
 public:
  struct Books {
    std::int64_t running = 0;
    std::int64_t delay = 0;
    int switches = 0;
  };

  explicit Simulation(unsigned seed) : random(seed) {
    for (int tid = 1; tid <= 10; ++tid) {
      story.add(0, no_cpu, Snapshot{TaskState::sleeping, 0}).last().tid = Tid{tid};
      asleep_.push_back(tid);
    }
    story.begin(0);
    for (Cpu cpu = 0; cpu < cpus; ++cpu) story.run(0, cpu, 0);
    for (int step = 0; step < 600; ++step) act(static_cast<Cpu>(pick(cpus)));
    pass_time();
    story.end(now);
  }

  std::size_t pick(std::size_t choices) { return random() % choices; }

  std::mt19937 random;
  Story story;
  std::map<int, Books> books;
  std::int64_t now = 0;

 private:
  void pass_time() {
    const auto step = static_cast<std::int64_t>(1 + pick(40));
    now += step;
    for (Cpu cpu = 0; cpu < cpus; ++cpu) {
      if (running_[cpu] != 0) books[running_[cpu]].running += step;
      for (const int tid : queues_[cpu]) books[tid].delay += step;
    }
  }

  int take(std::vector<int>& tids) {
    std::swap(tids[pick(tids.size())], tids.back());
    const int tid = tids.back();
    tids.pop_back();
    return tid;
  }

  void act(Cpu cpu) {
    pass_time();
    const auto other = static_cast<Cpu>(pick(cpus));
    const std::size_t choice = pick(20);
    if (choice < 7 && !asleep_.empty()) {
      story.wake(now, cpu, queues_[other].emplace_back(take(asleep_)), other);
    } else if (choice == 7 && running_[cpu] != 0) {
      const Tid child{queues_[other].emplace_back(next_tid_++)};
      story.add(now, cpu, Fork{child})
          .add(now, cpu, Wakeup{.wakee = child, .target = other, .phase = Wakeup::Phase::created});
    } else if (choice == 8 && !queues_[cpu].empty()) {
      const int moved = take(queues_[cpu]);
      queues_[other].push_back(moved);
      story.add(now, cpu, Migrate{.moved = Tid{moved}, .from = cpu, .to = other});
    } else if (choice == 9 && running_[other] != 0) {
      story.wake(now, cpu, running_[other], other);  // It was not asleep yet.
      story.add(now, cpu,
                Wakeup{.wakee = Tid{running_[other]}, .target = other, .phase = Wakeup::Phase::enqueued});
    } else if (running_[cpu] != 0 || !queues_[cpu].empty()) {
      reschedule(cpu);
    }
  }

  void reschedule(Cpu cpu) {
    const int next = queues_[cpu].empty() ? 0 : take(queues_[cpu]);
    const int prev = std::exchange(running_[cpu], next);
    const std::size_t fate = pick(12);
    const TaskState state =
        fate == 0 ? TaskState::dead : (fate < 5 && next != 0 ? TaskState::preempted : TaskState::sleeping);
    story.run(now, cpu, next, state);
    if (next != 0) ++books[next].switches;
    if (prev != 0 && state != TaskState::dead) (is_runnable(state) ? queues_[cpu] : asleep_).push_back(prev);
  }

  std::array<int, cpus> running_{};
  std::array<std::vector<int>, cpus> queues_;
  std::vector<int> asleep_;
  int next_tid_ = 100;
};

/// Each thread's parts follow one another without gap or overlap, and so do each CPU's.
void check_tiling(const Recorded& seen, Span window) {
  for (const auto& [index, pieces] : seen.lives) {
    Nanos reached = pieces.front().span.begin;
    bool tiled = reached >= window.begin;
    for (const Recorded::Piece& piece : pieces) {
      tiled = tiled && piece.span.begin == reached && piece.span.end > reached;
      reached = piece.span.end;
    }
    const Thread& thread = *seen.threads.at(index);
    if (!tiled || (thread.dead ? reached > window.end : reached != window.end))
      FAIL(seen.life(raw(thread.tid)));
  }
  std::vector<Nanos> reached(cpus, window.begin);
  for (const Run& run : seen.runs) {
    if (std::exchange(reached.at(run.cpu), run.span.end) != run.span.begin)
      FAIL("CPU " << run.cpu << " is not tiled");
  }
  CHECK(reached == std::vector<Nanos>(cpus, window.end));
}

TEST_CASE("the timeline agrees with a simulated scheduler's books", "[timeline]") {
  const unsigned seed = GENERATE(range(1U, 21U));
  CAPTURE(seed);
  Simulation simulation(seed);
  const Recorded seen = record(simulation.story);
  check_tiling(seen, {0_us, 1_us * simulation.now});
  CHECK(simulation.story.timeline().summary().warnings.empty());

  std::map<int, Simulation::Books> measured;
  for (const Run& run : seen.runs) {
    if (run.thread == nullptr) continue;
    measured[raw(run.thread->tid)].running += run.span.length().count() / 1000;
    measured[raw(run.thread->tid)].switches += run.switched_in ? 1 : 0;
  }
  for (const Wait& wait : seen.waits)
    measured[raw(wait.thread->tid)].delay += wait.queued.length().count() / 1000;
  for (const auto& entry : simulation.books) {
    const Simulation::Books& truth = entry.second;
    const Simulation::Books& ours = measured[entry.first];
    CAPTURE(entry.first, truth.running, ours.running, truth.delay, ours.delay);
    REQUIRE((ours.running == truth.running && ours.delay == truth.delay && ours.switches == truth.switches));
  }
}

TEST_CASE("damaged traces are still accounted for, once", "[timeline]") {
  const unsigned seed = GENERATE(range(1U, 121U));
  CAPTURE(seed);
  Simulation simulation(seed);
  Story& story = simulation.story;
  const auto victim = static_cast<Cpu>(simulation.pick(cpus));
  const Nanos middle = 1_us * simulation.now / 2;
  Span window{0_us, 1_us * simulation.now};
  if (seed % 2 == 0)
    std::erase_if(story.events, [&](const Event& e) { return is_traced(e) && simulation.pick(15) == 0; });
  if (seed % 3 == 0) {
    const Span hole{middle, middle + 900_us};
    std::erase_if(story.events, [&](const Event& e) { return e.cpu == victim && hole.contains(e.time); });
    story.events.push_back(
        {.time = seed % 4 == 0 ? hole.begin : hole.end, .cpu = victim, .payload = Lost{hole, 1}});
  }
  if (seed % 5 < 2) {
    for (Event& event : story.events)
      event.time = event.cpu == victim ? window.clamp(event.time - 50_us) : event.time;
  }
  if (seed % 7 == 0) window = story.scope.time = {middle / 2, middle + 400_us};
  if (seed % 11 == 0) {
    for (Event& event : story.events) {
      if (is_traced(event) && simulation.pick(10) == 0)
        event.tid = Tid{static_cast<int>(simulation.pick(12))};
    }
  }
  check_tiling(record(story), window);
}

}  // namespace
}  // namespace tsuite::test
