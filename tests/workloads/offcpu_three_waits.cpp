// Waits in three functions, each in its own way, computes in a fourth, and reports how long each took.
#include <poll.h>
#include <semaphore.h>

#include "tests/workloads/offcpu_stopwatch.hpp"

using namespace workload;

namespace {

[[gnu::always_inline]] inline void inlined_poll() { poll(nullptr, 0, 20); }

}  // namespace

// C linkage keeps the names plain.
extern "C" {

[[gnu::noinline]] void wait_in_sleep(std::int64_t& total) {
  const OffCpuStopwatch stopwatch(total);
  sleep_ms(10);
}

[[gnu::noinline]] void wait_in_poll(std::int64_t& total) {
  const OffCpuStopwatch stopwatch(total);
  inlined_poll();
}

[[gnu::noinline]] void wait_in_semaphore(std::int64_t& total) {
  const OffCpuStopwatch stopwatch(total);
  sem_t never_posted;
  sem_init(&never_posted, 0, 0);
  const std::int64_t end = read_clock(CLOCK_MONOTONIC) + 30'000'000;
  const timespec deadline{end / 1'000'000'000, end % 1'000'000'000};
  sem_clockwait(&never_posted, CLOCK_MONOTONIC, &deadline);
}

[[gnu::noinline]] void compute(std::int64_t& total) {
  const std::int64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);
  while (read_clock(CLOCK_THREAD_CPUTIME_ID) - start < 12'000'000) {
    for (int step = 0; step < 100'000; ++step) asm volatile("");
  }
  total += read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
}
}

int main() {
  std::int64_t in_sleep = 0;
  std::int64_t in_poll = 0;
  std::int64_t in_semaphore = 0;
  std::int64_t computing = 0;
  for (int round = 0; round < 15; ++round) {
    wait_in_sleep(in_sleep);
    wait_in_poll(in_poll);
    wait_in_semaphore(in_semaphore);
    compute(computing);
  }
  report("wait_in_sleep", in_sleep);
  report("wait_in_poll", in_poll);
  report("wait_in_semaphore", in_semaphore);
  report("compute", computing);
  return 0;
}
