// wait_sites MODE [COUNT]: waits that are hard to put in the right place. Each prints what it measured.
//   hot       for a second, one thread switches tens of thousands of times among sites that look alike
//   requests  for a second, a thread for each request, which waits once for a lock
//   light     100 threads that each use 6 ms of CPU after SIGUSR1; prints "ready"
//   crowd     COUNT threads that each sleep 40 times a second, for three seconds, at two sites
//   pool      COUNT threads that for six seconds wait alike for different reasons, and meet at a lock
//   births    makes COUNT threads, one after another
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <random>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/workloads/offcpu_stopwatch.hpp"

#define FRAME extern "C" __attribute__((noinline, noipa, optimize("no-optimize-sibling-calls")))

pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;

namespace {

using workload::read_clock;

constexpr std::int64_t second = 1'000'000'000;

sem_t asked;
sem_t answered;
std::atomic<std::int64_t> work_ns;
std::atomic<std::int64_t> total;

void spin(clockid_t clock, std::int64_t length) {
  for (const std::int64_t end = read_clock(clock) + length; read_clock(clock) < end;) continue;
}

/// On one CPU and without preempting each other, the two really sleep at each turn.
void take_turns(int cpu) {
  const sched_param priority{0};
  sched_setscheduler(0, SCHED_BATCH, &priority);
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(static_cast<std::size_t>(cpu), &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

}  // namespace

FRAME void ask(std::int64_t length, std::int64_t& waited) {
  work_ns = length;
  sem_post(&asked);
  // Only the sleep is timed. A slice that ends before it is a preemption, which has no fingerprint.
  const workload::OffCpuStopwatch stopwatch(waited);
  sem_wait(&answered);
}

// Siblings: the same semaphore, the same depth of stack, and for the middle two the same length.
FRAME void ask_often(std::int64_t& waited) { ask(15'000, waited); }
FRAME void ask_left(std::int64_t& waited) { ask(500'000, waited); }
FRAME void ask_right(std::int64_t& waited) { ask(500'000, waited); }
FRAME void ask_seldom(std::int64_t& waited) { ask(8'000'000, waited); }

FRAME void nap_seldom(std::int64_t& waited) {
  const workload::OffCpuStopwatch stopwatch(waited);
  workload::sleep_ms(8);
}

FRAME void doze_briefly(std::int64_t& waited) {
  const workload::OffCpuStopwatch stopwatch(waited);
  workload::sleep_ms(20);
}

FRAME void doze_longer(std::int64_t& waited) {
  const workload::OffCpuStopwatch stopwatch(waited);
  workload::sleep_ms(30);
}

FRAME void read_table() {
  const std::int64_t start = read_clock(CLOCK_MONOTONIC);
  pthread_rwlock_rdlock(&table_lock);
  total += read_clock(CLOCK_MONOTONIC) - start;
  pthread_rwlock_unlock(&table_lock);
}

FRAME void do_a_little() {
  spin(CLOCK_THREAD_CPUTIME_ID, 6'000'000);
  total += read_clock(CLOCK_THREAD_CPUTIME_ID);
}

namespace {

void hot() {
  take_turns(sched_getcpu());
  std::thread([] {
    pthread_setname_np(pthread_self(), "partner");
    for (; sem_wait(&asked) == 0; sem_post(&answered)) spin(CLOCK_MONOTONIC, work_ns);
  }).detach();
  pthread_setname_np(pthread_self(), "hot");
  std::int64_t often = 0;
  std::int64_t left = 0;
  std::int64_t right = 0;
  std::int64_t seldom = 0;
  std::int64_t naps = 0;
  const std::int64_t start = read_clock(CLOCK_MONOTONIC);
  for (std::int64_t turn = 1, next = start + second / 4, now = start; now < start + second; ++turn) {
    ask_often(often);
    if (turn % 100 == 0) ask_left(left);
    if (turn % 300 == 50) ask_right(right);
    if ((now = read_clock(CLOCK_MONOTONIC)) < next) continue;
    ask_seldom(seldom);
    nap_seldom(naps);
    next += second / 8;
  }
  workload::report("ask_left", left);
  workload::report("ask_right", right);
  workload::report("ask_seldom", seldom);
  workload::report("nap_seldom", naps);
}

void requests() {
  pthread_setname_np(pthread_self(), "request");
  for (const std::int64_t end = read_clock(CLOCK_MONOTONIC) + second; read_clock(CLOCK_MONOTONIC) < end;) {
    pthread_rwlock_wrlock(&table_lock);
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) thread = std::jthread(read_table);
    workload::sleep_ms(3);
    pthread_rwlock_unlock(&table_lock);
  }
  workload::report("read_table", total);
}

void light() {
  sigset_t go;
  sigemptyset(&go);
  sigaddset(&go, SIGUSR1);
  sigprocmask(SIG_BLOCK, &go, nullptr);
  std::vector<std::jthread> threads(100);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      sem_wait(&asked);
      do_a_little();
    });
  }
  std::puts("ready");
  std::fflush(stdout);
  int signal = 0;
  sigwait(&go, &signal);
  for (std::size_t count = 0; count < threads.size(); ++count) sem_post(&asked);
  threads.clear();
  workload::report("do_a_little", total);
}

void crowd(long count) {
  pthread_setname_np(pthread_self(), "member");
  std::atomic<std::int64_t> all_brief = 0;
  std::atomic<std::int64_t> all_long = 0;
  const std::int64_t end = read_clock(CLOCK_MONOTONIC) + 3 * second;
  std::vector<std::jthread> threads(static_cast<std::size_t>(count));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      std::int64_t brief = 0;
      std::int64_t longer = 0;
      while (read_clock(CLOCK_MONOTONIC) < end) {
        doze_briefly(brief);
        doze_longer(longer);
      }
      all_brief += brief;
      all_long += longer;
    });
  }
  threads.clear();
  workload::report("doze_briefly", all_brief);
  workload::report("doze_longer", all_long);
}

void pool(long count) {
  std::mutex mutex;
  std::atomic<std::int64_t> slept = 0;
  std::atomic<std::int64_t> polled = 0;
  const auto timed = [](std::atomic<std::int64_t>& sum, const auto& wait) {
    const std::int64_t start = read_clock(CLOCK_MONOTONIC);
    wait();
    sum += read_clock(CLOCK_MONOTONIC) - start;
  };
  const std::int64_t end = read_clock(CLOCK_MONOTONIC) + 6 * second;
  std::vector<std::jthread> threads(static_cast<std::size_t>(count));
  for (unsigned index = 0; index < threads.size(); ++index) {
    threads[index] = std::jthread([&, index] {
      pthread_setname_np(pthread_self(), ("member-" + std::to_string(index)).c_str());
      for (std::mt19937 chance(index); read_clock(CLOCK_MONOTONIC) < end; mutex.unlock()) {
        const auto length = static_cast<int>(100 + chance() % 100);
        if (chance() % 4 == 0) {
          timed(polled, [&] { poll(nullptr, 0, length); });
        } else {
          timed(slept, [&] { workload::sleep_ms(length); });
        }
        timed(total, [&] { mutex.lock(); });
      }
    });
  }
  pthread_setname_np(pthread_self(), "holder");
  for (; read_clock(CLOCK_MONOTONIC) < end; workload::sleep_ms(120)) {
    const std::lock_guard held(mutex);
    workload::sleep_ms(40);
  }
  threads.clear();
  workload::report("sleep", slept);
  workload::report("poll", polled);
  workload::report("lock", total);
}

void births(long count) {
  const std::int64_t start = read_clock(CLOCK_MONOTONIC);
  for (long made = 0; made < count; ++made) std::thread([] {}).join();
  workload::report("birth", (read_clock(CLOCK_MONOTONIC) - start) / count);
}

}  // namespace

int main(int count, char** words) {
  const std::string_view mode = count > 1 ? words[1] : "";
  sem_init(&asked, 0, 0);
  sem_init(&answered, 0, 0);
  if (mode == "hot") {
    hot();
  } else if (mode == "requests") {
    requests();
  } else if (mode == "light") {
    light();
  } else if (mode == "crowd" && count > 2) {
    crowd(std::atol(words[2]));
  } else if (mode == "pool" && count > 2) {
    pool(std::atol(words[2]));
  } else if (mode == "births" && count > 2) {
    births(std::atol(words[2]));
  } else {
    return 2;
  }
}
