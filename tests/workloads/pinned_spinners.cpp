// pinned_spinners NAME CPU THREADS: spins on one CPU until it is killed, or for a minute. Says "ready" first.
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

void spin() {
  for (std::atomic<unsigned> turns = 0;;) turns.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) return 2;
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(std::strtoul(words[2], nullptr, 10), &cpus);
  if (prctl(PR_SET_NAME, words[1]) != 0 || sched_setaffinity(0, sizeof cpus, &cpus) != 0) return 1;
  alarm(60);
  for (unsigned long i = 1; i < std::strtoul(words[3], nullptr, 10); ++i) std::thread(spin).detach();
  std::puts("ready");
  std::fflush(stdout);
  spin();
}
