// Loads for the fault tests and the benchmarks.
//   stress storm ROUNDS     two processes pass a byte on one CPU; prints the nanoseconds of each switch
//   stress forks COUNT      short processes, one after another, and then a sleep
//   stress threads COUNT    threads that each sleep 500 ms at a time; prints "ready", and runs until killed
//   stress parked COUNT     the same, with threads that never wake
//   stress exec             a thread other than the leader execs `sleep 0.1` at SIGUSR1
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

namespace {

double nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

void say_ready() {
  std::puts("ready");
  std::fflush(stdout);
}

int storm(long rounds) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(0, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
  int there[2];
  int back[2];
  if (pipe(there) != 0 || pipe(back) != 0) return 1;
  char byte = 0;
  if (fork() == 0) {
    prctl(PR_SET_NAME, "storm-pong");
    close(there[1]);
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) continue;
    _exit(0);
  }
  prctl(PR_SET_NAME, "storm-ping");
  close(back[1]);
  const double began = nanoseconds();
  for (long round = 0; round < rounds; ++round) {
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) return 1;
  }
  std::printf("switch_ns %.0f\n", (nanoseconds() - began) / static_cast<double>(2 * rounds));
  close(there[1]);
  wait(nullptr);
  return 0;
}

int forks(long count) {
  for (long i = 0; i < count; ++i) {
    if (fork() == 0) {
      prctl(PR_SET_NAME, "short-lived");
      _exit(0);
    }
    wait(nullptr);
  }
  usleep(100'000);
  return 0;
}

void* doze(void* /*unused*/) {
  prctl(PR_SET_NAME, "dozer");
  for (;;) usleep(500'000);
}

void* park(void* /*unused*/) {
  for (;;) pause();
}

int threads(long count, void* (*life)(void*)) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 << 10);
  for (long i = 0; i < count; ++i) {
    pthread_t thread{};
    if (pthread_create(&thread, &small, life, nullptr) != 0) return 1;
  }
  say_ready();
  return pause();
}

int exec_from_thread() {
  sigset_t go;
  sigemptyset(&go);
  sigaddset(&go, SIGUSR1);
  sigprocmask(SIG_BLOCK, &go, nullptr);
  std::thread([&] {
    int signal = 0;
    say_ready();
    sigwait(&go, &signal);
    execlp("sleep", "sleep", "0.1", nullptr);
  }).join();
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  const long count = argc > 2 ? std::atol(argv[2]) : 0;
  if (mode == "storm") return storm(count);
  if (mode == "forks") return forks(count);
  if (mode == "threads") return threads(count, doze);
  if (mode == "parked") return threads(count, park);
  return mode == "exec" ? exec_from_thread() : 2;
}
