// guest_napper CPU NAPS NAME: naps a millisecond at a time on one CPU, under that name.
#include <sched.h>
#include <sys/prctl.h>

#include <cstdlib>

#include "tests/workloads/offcpu_stopwatch.hpp"

extern "C" [[gnu::noinline]] void nap_on_cpu(int naps) {
  for (int nap = 0; nap < naps; ++nap) workload::sleep_ms(1);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(std::strtoul(argv[1], nullptr, 10), &cpus);
  if (sched_setaffinity(0, sizeof(cpus), &cpus) != 0) return 1;
  prctl(PR_SET_NAME, argv[3]);
  nap_on_cpu(std::atoi(argv[2]));
  return 0;
}
