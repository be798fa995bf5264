// Runs the live capture and `sched latency` on 256 simulated CPUs that switch five million times a second,
// and prints the CPU time that each of the three stages takes for a simulated second.
#include <fmt/core.h>

#include <cstdio>
#include <cstring>
#include <ctime>
#include <utility>

#include "sched/latency/latency.hpp"
#include "session/session.hpp"
#include "tests/support/simulated_kernel.hpp"

namespace tsuite::test {
namespace {

constexpr int cpus = 256;
constexpr int threads_on_a_cpu = 8;
constexpr std::int64_t switches_on_a_page = 32;
constexpr Nanos between_switches = 1_s * cpus / 5'000'000;
constexpr Nanos window = 2_s;

/// Each CPU's pages are all alike but for their time: its threads wake each other in turn.
class Flood final : public TraceInstance {
 public:
  Flood(const Kernel& kernel, Nanos& draining) : kernel_(kernel), draining_(draining) {
    for (int cpu = 0; cpu < cpus; ++cpu) {
      const auto task = [&](std::int64_t turn) {
        return Task{1000 + cpu * threads_on_a_cpu + static_cast<int>(turn % threads_on_a_cpu), "worker"};
      };
      Packer records;
      for (std::int64_t turn = 0; turn < switches_on_a_page; ++turn) {
        for (const Traced& event :
             {woke(0, cpu, task(turn), task(turn + 1)), switched(0, cpu, task(turn), 1, task(turn + 1))}) {
          const std::string record = record_of(event, {});
          records.u32(static_cast<std::uint64_t>(between_switches.count() / 2) << 5U | record.size() / 4)
              .raw(record);
        }
      }
      pages_.push_back(Packer().u64(0).counted(records.bytes, sizeof(long)).bytes);
      // Out of step with each other, as real CPUs are.
      next_.push_back(kernel.now() + between_switches * (cpu * 97 % cpus) / cpus);
    }
  }

  void enable(TracepointName /*tracepoint*/) override {}
  void set_tracing(bool /*on*/) override {}
  std::size_t page_size() const override { return 4096; }
  std::uint64_t lost_events(Cpu /*cpu*/) const override { return 0; }
  LocalTid watchdog_pid() const override { return LocalTid::none; }

  bool read_page(Cpu cpu, std::span<std::byte> page) override {
    const Nanos end = next_[cpu] + between_switches * switches_on_a_page;
    if (end > now_ && end > (now_ = kernel_.now())) {
      if (cpu == cpus - 1) draining_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
      return false;
    }
    const std::int64_t begin = std::exchange(next_[cpu], end).count();
    std::memcpy(page.data(), pages_[cpu].data(), pages_[cpu].size());
    std::memcpy(page.data(), &begin, sizeof begin);
    return true;
  }

 private:
  const Kernel& kernel_;
  Nanos& draining_;  // the CPU time of the thread that reads
  Nanos now_;
  std::vector<std::string> pages_;
  std::vector<Nanos> next_;
};

void measure() {
  SimulatedKernel kernel(cpus);
  Nanos draining;
  kernel.make_instance = [&] { return std::make_unique<Flood>(kernel, draining); };
  Session session({.source = CaptureRequest{.duration = window, .kernel = &kernel},
                   .needs = {Feature::switches, Feature::wakeups}});
  sched::LatencyAnalysis analysis(session.timeline(), {});
  session.play({&analysis});
  const Nanos analysing = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const Nanos decoding = read_clock(CLOCK_PROCESS_CPUTIME_ID) - analysing - draining;
  fmt::print("switches {}\ndraining {}\ndecoding {}\nanalysing {}\n",
             static_cast<double>(session.summary().events) / 2 / window.seconds(), ratio(draining, window),
             ratio(decoding, window), ratio(analysing, window));
}

}  // namespace
}  // namespace tsuite::test

int main() try { tsuite::test::measure(); } catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
