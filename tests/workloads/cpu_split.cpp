// cpu_split MILLISECONDS [burst | lopsided]
// Spends three quarters of that CPU time in one function and a quarter in another, and prints what its own
// CPU clock measured. `burst` puts the whole quarter in the middle; `lopsided` leaves two thirds of the
// three quarters out.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>

namespace {

volatile unsigned long sink;
constexpr int steps = 1'000'000;  // so many that reading the clock is a small part

long now(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

extern "C" {

[[gnu::noinline]] long three_quarters(long nanoseconds) {
  const long start = now(CLOCK_THREAD_CPUTIME_ID);
  while (now(CLOCK_THREAD_CPUTIME_ID) - start < nanoseconds) {
    for (int i = 0; i < steps; ++i) sink = sink * 3 + 1;  // the hot line
  }
  return now(CLOCK_THREAD_CPUTIME_ID) - start;
}

[[gnu::noinline]] long one_quarter(long nanoseconds) {
  const long start = now(CLOCK_THREAD_CPUTIME_ID);
  while (now(CLOCK_THREAD_CPUTIME_ID) - start < nanoseconds) {
    for (int i = 0; i < steps; ++i) sink = sink * 5 + 2;
  }
  return now(CLOCK_THREAD_CPUTIME_ID) - start;
}

[[gnu::noinline]] long recurse(int depth, long nanoseconds) {
  const long spent = depth == 0 ? one_quarter(nanoseconds) : recurse(depth - 1, nanoseconds);
  sink = sink + 1;  // not a tail call
  return spent;
}
}

int main(int argc, char** argv) {
  const long total = (argc > 1 ? std::atol(argv[1]) : 1000) * 1'000'000;
  const std::string_view mode = argc > 2 ? argv[2] : "";
  const long rounds = mode == "burst" ? 1 : total / 100'000'000 + 1;
  const long eighth = total / rounds / 8;
  const long half = mode == "lopsided" ? eighth : 3 * eighth;
  long hot = 0;
  long cool = 0;
  long cool_begin = 0;
  long cool_end = 0;
  for (long round = 0; round < rounds; ++round) {
    hot += three_quarters(half);
    cool_begin = now(CLOCK_MONOTONIC);
    cool += recurse(argc + 3, 2 * eighth);
    cool_end = now(CLOCK_MONOTONIC);
    hot += three_quarters(half);
  }
  std::printf("{\"three_quarters\": %ld, \"one_quarter\": %ld, \"burst_begin\": %ld, \"burst_end\": %ld}\n",
              hot, cool, cool_begin, cool_end);
}
