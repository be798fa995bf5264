// record_chatter SECONDS: one thread naps a millisecond at a time, and prints the clock after each nap.
// Another blocks once, early on, and never wakes.
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "tests/workloads/offcpu_stopwatch.hpp"

using namespace workload;

extern "C" [[gnu::noinline]] void wait_for_ever() {
  pthread_setname_np(pthread_self(), "forgotten");
  for (;;) pause();
}

int main(int argc, char** argv) {
  const auto length = static_cast<std::int64_t>((argc > 1 ? std::atof(argv[1]) : 1) * 1e9);
  const std::int64_t end = read_clock(CLOCK_MONOTONIC) + length;
  std::thread(wait_for_ever).detach();
  for (std::int64_t now = 0; now < end; sleep_ms(1)) {
    now = read_clock(CLOCK_MONOTONIC);
    std::printf("%lld\n", static_cast<long long>(now));
    std::fflush(stdout);
  }
  _exit(0);
}
