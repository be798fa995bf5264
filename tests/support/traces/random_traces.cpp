#include "tests/support/traces/random_traces.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <array>
#include <deque>
#include <random>
#include <utility>

#include "common/base/strings.hpp"
#include "tests/support/traces/perf_writer.hpp"

namespace tsuite::test {
namespace {

class Machine {
 public:
  explicit Machine(unsigned seed) : random_(seed) {
    for (int tid = 100; tid < 109; ++tid) asleep_.push_back(tid);
    for (int step = 0; step < 400; ++step) {
      us_ += 1 + below(300);
      const int cpu = below(3);
      const int choice = below(10);
      if (choice < 3) {
        wake(cpu);
      } else if (choice < 5) {
        use_disk(cpu);
      } else if (choice < 7) {
        contend(cpu);
      } else {
        reschedule(cpu);
      }
    }
  }

  Scenario scenario;

 private:
  static Task task(int tid) { return tid == 0 ? Task{} : Task{tid, fmt::format("worker{}", tid % 4)}; }
  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
  template <typename Value>
  static Value take(std::deque<Value>& values) {
    const Value first = values.front();
    values.pop_front();
    return first;
  }

  void wake(int cpu) {
    if (asleep_.empty()) return;
    const int target = below(3);
    scenario.wake(us_, cpu, task(queues_[target].emplace_back(take(asleep_))), target);
    scenario.with_stack("ksys_write;pipe_write;try_to_wake_up");
  }

  void use_disk(int cpu) {
    if (!requests_.empty() && below(2) == 0) {
      const auto [disk, sector] = take(requests_);
      scenario.add(us_, cpu, "block_rq_complete", {disk, sector, 8, 0, sector % 3 == 0 ? "WS" : "R"});
    } else if (running_[cpu] != 0) {
      const auto [disk, sector] = requests_.emplace_back(8 << 20 | 16 * below(2), next_sector_ += 8);
      scenario.add(us_, cpu, "block_rq_issue", {disk, sector, 8, sector % 3 == 0 ? "WS" : "R"});
    }
  }

  /// A thread that waits for a lock may lose the CPU before it ends the wait.
  void contend(int cpu) {
    constexpr int mutex = 32;
    if (running_[cpu] == 0) return;
    int& lock = awaited_[running_[cpu]];
    if (lock != 0) {
      scenario.add(us_, cpu, "contention_end", {std::exchange(lock, 0), 0});
    } else {
      lock = 0x7f001000 + 0x40 * below(3);
      scenario.add(us_, cpu, "contention_begin", {lock, mutex});
      scenario.with_stack(below(2) == 0 ? "vfs_unlink;mutex_lock" : "vfs_rename;mutex_lock");
    }
  }

  void reschedule(int cpu) {
    constexpr std::array stacks = {"ksys_read;pipe_read;schedule", "do_nanosleep;schedule",
                                   "do_sys_poll;schedule"};
    std::deque<int>& queue = queues_[cpu];
    if (running_[cpu] == 0 && queue.empty()) return;
    const int next = queue.empty() ? 0 : take(queue);
    const int previous = std::exchange(running_[cpu], next);
    const bool preempted = next != 0 && below(4) == 0;
    scenario.run(us_, cpu, task(next), preempted ? Scenario::preempted : Scenario::sleeping);
    scenario.with_stack(stacks.at(random_() % stacks.size()));
    if (previous != 0) (preempted ? queue : asleep_).push_back(previous);
  }

  std::mt19937 random_;
  std::int64_t us_ = 5'000'000;
  std::deque<int> asleep_;
  std::map<int, std::deque<int>> queues_;  // by CPU
  std::map<int, int> running_;
  std::map<int, int> awaited_;  // by thread
  std::deque<std::pair<int, int>> requests_;
  int next_sector_ = 0;
};

}  // namespace

Scenario random_machine(unsigned seed) { return Machine(seed).scenario; }

RandomProfile::RandomProfile(unsigned seed, const std::string& spelled) {
  constexpr std::array stacks = {"do_idle;default_idle",        "do_idle;handle_softirqs;net_rx_action",
                                 "ksys_read;copy_page",         "ksys_read;lookup",
                                 "ksys_write;lookup;copy_page", "ksys_write"};
  PerfWriter::Counter counter{.frequency = 1000};
  if (spelled.find("cycles") != std::string::npos) counter.type = PERF_TYPE_HARDWARE;
  if (spelled.starts_with("page-faults")) counter.config = PERF_COUNT_SW_PAGE_FAULTS;
  PerfWriter file;
  file.declare(spelled, counter).comm({0, 0, 7, 7}, "launcher").comm({0, 0, 8, 8}, "helper");
  std::map<int, std::string> names = {{0, "swapper"}, {7, "launcher"}, {8, "helper"}};
  Scenario symbols;  // gives functions their addresses
  symbols.run(0, 0, {});
  std::mt19937 random(seed);
  for (std::int64_t step = 1; step <= 200; ++step) {
    const std::size_t choice = random() % stacks.size();
    const int tid = choice < 2 ? 0 : 7 + static_cast<int>(random() % 2);
    const PerfWriter::Stamp stamp{1'000'000 + 1000 * step, static_cast<int>(random() % 2), tid, tid};
    if (step == 80) file.comm({stamp.us - 1, 0, 7, 7}, names[7] = "server");
    const std::uint64_t period = 1000 * (1 + random() % 9) * (choice == 2 ? 1000 : 30);
    std::vector<std::uint64_t> chain = symbols.with_stack(stacks.at(choice)).trace.back().kernel_stack;
    text += fmt::format("{} {:5} [{:03}] 1.{:06}: {:10} {}: \n", names[tid], tid, stamp.cpu, 1000 * step,
                        period, spelled);
    const auto functions = split(stacks.at(choice), ';');
    for (std::size_t depth = 0; depth < chain.size(); ++depth)
      text += fmt::format("\t{:x} {}+0x10 ([kernel.kallsyms])\n", chain[depth],
                          functions.rbegin()[static_cast<std::ptrdiff_t>(depth)]);
    text += '\n';
    chain.insert(chain.begin(), PERF_CONTEXT_KERNEL);
    file.counter_sample(stamp, spelled, period, chain);
    if (choice == 0) continue;
    periods[fmt::format("{};{}", names[tid], stacks.at(choice))] += static_cast<std::int64_t>(period);
    total += static_cast<std::int64_t>(period);
  }
  perf_data = file.bytes();
  kallsyms = symbols.kallsyms();
}

}  // namespace tsuite::test
