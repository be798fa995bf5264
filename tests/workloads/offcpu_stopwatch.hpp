// How the off-CPU workloads time themselves.
#pragma once

#include <cstdint>
#include <cstdio>
#include <ctime>

namespace workload {

inline std::int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

inline void sleep_ms(long milliseconds) {
  const timespec length{milliseconds / 1000, milliseconds % 1000 * 1'000'000};
  nanosleep(&length, nullptr);
}

/// Adds the calling thread's time off the CPU, while the object lives, to a total. Reading the CPU clock ends
/// a slice that has run out, so both readings lie outside the time that is measured.
class OffCpuStopwatch {
 public:
  explicit OffCpuStopwatch(std::int64_t& total) : total_(total) {}
  ~OffCpuStopwatch() {
    total_ += read_clock(CLOCK_MONOTONIC) - began_;
    total_ -= read_clock(CLOCK_THREAD_CPUTIME_ID) - had_run_;
  }

 private:
  std::int64_t& total_;
  std::int64_t had_run_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
  std::int64_t began_ = read_clock(CLOCK_MONOTONIC);
};

inline void report(const char* name, std::int64_t value) {
  std::fprintf(stderr, "measured %s %lld\n", name, static_cast<long long>(value));
}

}  // namespace workload
