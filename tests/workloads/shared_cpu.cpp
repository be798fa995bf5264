// Two spinners, a sleeper and a pipe pair on one CPU. They sleep until SIGUSR1, work for the given
// milliseconds, and sleep again, so that the kernel's counters can be read at rest on either side.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <thread>

namespace {

std::atomic<bool> finished = false;
std::atomic<int> resting = 0;

long now_microseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
}

void work(long microseconds) {
  for (const long until = now_microseconds() + microseconds; now_microseconds() < until;) continue;
}

void receive(int fd) {
  char byte = 0;
  if (read(fd, &byte, 1) != 1) std::abort();
}

void send(int fd) {
  if (write(fd, "x", 1) != 1) std::abort();
}

void announce_when_resting(int threads, const char* word) {
  while (resting < threads) usleep(1000);
  std::puts(word);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  sigset_t go;
  sigemptyset(&go);
  sigaddset(&go, SIGUSR1);
  sigprocmask(SIG_BLOCK, &go, nullptr);
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(static_cast<unsigned>(sched_getcpu()), &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
  int gate[2];
  int there[2];
  int back[2];
  if (pipe(gate) != 0 || pipe(there) != 0 || pipe(back) != 0) return 1;

  const auto start = [&](const char* name, const std::function<void()>& step) {
    std::thread([=] {
      pthread_setname_np(pthread_self(), name);
      ++resting;
      receive(gate[0]);
      while (!finished) step();
      ++resting;
      pause();
    }).detach();
  };
  start("spinner-1", [] {});
  start("spinner-2", [] {});
  start("sleeper", [] {
    usleep(1000);
    work(400);
  });
  start("ping", [&] {
    work(200);
    send(there[1]);
    receive(back[0]);
  });
  start("pong", [&] {
    receive(there[0]);
    work(200);
    send(back[1]);
  });

  announce_when_resting(5, "ready");
  int signal = 0;
  sigwait(&go, &signal);
  for (int i = 0; i < 5; ++i) send(gate[1]);
  usleep(static_cast<useconds_t>(argc > 1 ? std::atoi(argv[1]) : 1500) * 1000);
  finished = true;
  send(there[1]);
  send(back[1]);
  announce_when_resting(10, "done");
  pause();
}
