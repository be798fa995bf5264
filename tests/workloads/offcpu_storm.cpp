// Two threads pass a byte to and fro as fast as they can, and one of them twice stops for long.
// Beside them a quiet thread sleeps 40 times, in two functions.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "tests/workloads/offcpu_stopwatch.hpp"

using namespace workload;

extern "C" {

[[gnu::noinline]] void short_nap(std::int64_t& total) {
  const OffCpuStopwatch stopwatch(total);
  sleep_ms(10);
}

[[gnu::noinline]] void long_nap(std::int64_t& total) {
  const OffCpuStopwatch stopwatch(total);
  sleep_ms(40);
}

[[gnu::noinline]] void rare_wait(std::int64_t& total) {
  const OffCpuStopwatch stopwatch(total);
  sleep_ms(200);
}

[[gnu::noinline]] bool exchange(int out, int in) {
  char byte = 0;
  return write(out, &byte, 1) == 1 && read(in, &byte, 1) == 1;
}
}

namespace {

/// On one CPU every exchange is a switch.
void join_storm(const char* name, int cpu) {
  pthread_setname_np(pthread_self(), name);
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(static_cast<unsigned>(cpu), &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

void storm(int cpu, int out, int in) {
  std::int64_t in_all = 0;
  std::int64_t in_rare_wait = 0;
  {
    const OffCpuStopwatch stopwatch(in_all);
    join_storm("storm", cpu);
    for (int burst = 0; burst < 3; ++burst) {
      if (burst != 0) rare_wait(in_rare_wait);
      const std::int64_t end = read_clock(CLOCK_MONOTONIC) + 400'000'000;
      for (int count = 0; count < 5000 || read_clock(CLOCK_MONOTONIC) < end; ++count) {
        if (!exchange(out, in)) break;
      }
    }
  }
  close(out);
  report("storm", in_all);
  report("rare_wait", in_rare_wait);
}

void echo(int cpu, int out, int in) {
  join_storm("echo", cpu);
  for (char byte = 0; read(in, &byte, 1) == 1 && write(out, &byte, 1) == 1;) continue;
}

void quiet() {
  pthread_setname_np(pthread_self(), "quiet");
  std::int64_t in_short = 0;
  std::int64_t in_long = 0;
  for (int round = 0; round < 20; ++round) {
    short_nap(in_short);
    long_nap(in_long);
  }
  report("short_nap", in_short);
  report("long_nap", in_long);
}

}  // namespace

int main() {
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  if (pipe(there.data()) != 0 || pipe(back.data()) != 0) return 1;
  const int cpu = sched_getcpu();
  const std::jthread first(storm, cpu, there[1], back[0]);
  const std::jthread second(echo, cpu, back[1], there[0]);
  quiet();  // on the thread that is listed from the start: a new one's first stacks can be borrowed
  return 0;
}
