// incidents NAME: one small service, sick or healthy, for about a second. The names are in main().
// It prints "lost NANOSECONDS", the time that its victims measured themselves to be held up.
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "tests/workloads/offcpu_stopwatch.hpp"

// With incidents.cmake, such a function keeps a frame of its own.
#define FRAME __attribute__((noinline))

std::mutex catalog_mutex;

namespace {

using workload::sleep_ms;

std::atomic<std::int64_t> lost;

/// Repeats `step` on a thread of this name, until the program ends.
void repeat(const char* name, const std::function<void()>& step, int copies = 1) {
  for (int copy = 0; copy < copies; ++copy) {
    std::thread([=] {
      pthread_setname_np(pthread_self(), name);
      while (true) step();
    }).detach();
  }
}

struct Stopwatch {
  std::int64_t start = workload::read_clock(CLOCK_MONOTONIC);
  ~Stopwatch() { lost += workload::read_clock(CLOCK_MONOTONIC) - start; }
};

FRAME void rebuild_index(long ms) { sleep_ms(ms); }

FRAME void compress_block() {
  const std::int64_t end = workload::read_clock(CLOCK_THREAD_CPUTIME_ID) + 5'000'000;
  while (workload::read_clock(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int step = 0; step < 20'000; ++step) asm volatile("");
  }
}

FRAME void find_product() {
  const Stopwatch stopwatch;
  const std::lock_guard lock(catalog_mutex);
}

struct Queue {
  std::mutex mutex;
  std::condition_variable filled;
  std::condition_variable drained;
  std::deque<std::function<void()>> items;

  FRAME void push(std::function<void()> item, std::size_t most = 1000) {
    std::unique_lock lock(mutex);
    drained.wait(lock, [&] { return items.size() < most; });
    items.push_back(std::move(item));
    lock.unlock();
    filled.notify_one();
  }

  FRAME std::function<void()> pop() {
    std::unique_lock lock(mutex);
    filled.wait(lock, [&] { return !items.empty(); });
    std::function<void()> item = std::move(items.front());
    items.pop_front();
    lock.unlock();
    drained.notify_one();
    return item;
  }
};

Queue jobs;
Queue spare_jobs;
sem_t connections;
std::array<sem_t, 4> mailboxes;
std::array<int, 2> requests;
std::array<int, 2> replies;

void pass_byte(int fd, bool out) {
  char byte = 0;
  if ((out ? write(fd, &byte, 1) : read(fd, &byte, 1)) != 1) _exit(0);
}

FRAME void convert_price() {
  const Stopwatch stopwatch;
  pass_byte(requests[1], true);
  pass_byte(replies[0], false);
}

FRAME void borrow_connection() {
  const Stopwatch stopwatch;
  sem_wait(&connections);
}

/// Every incident has these beside it, with far more time asleep than any victim.
void start_idlers() {
  repeat(
      "spare", [] { spare_jobs.pop()(); }, 8);
  repeat("ticker", [] {
    sleep_ms(100);
    spare_jobs.push([] {});
  });
  aio_context_t context = 0;
  if (syscall(SYS_io_setup, 8, &context) != 0) return;
  repeat(
      "reaper",
      [context] {
        io_event event{};
        timespec timeout{0, 300'000'000};
        syscall(SYS_io_getevents, context, 1, 1, &event, &timeout);
      },
      2);
}

void slow_holder(long every_ms, long hold_ms) {
  repeat("indexer", [=] {
    sleep_ms(every_ms);
    const std::lock_guard lock(catalog_mutex);
    rebuild_index(hold_ms);
  });
  repeat(
      "shopper",
      [] {
        find_product();
        sleep_ms(2);
      },
      2);
}

void connection_pool() {
  sem_init(&connections, 0, 2);
  repeat(
      "handler",
      [] {
        borrow_connection();
        rebuild_index(10);
        sem_post(&connections);
        sleep_ms(1);
      },
      6);
}

void executor() {
  repeat(
      "worker", [] { jobs.pop()(); }, 2);
  repeat(
      "caller",
      [] {
        const Stopwatch stopwatch;
        const auto done = std::make_shared<std::promise<void>>();
        jobs.push([done] {
          rebuild_index(10);
          done->set_value();
        });
        done->get_future().wait();
      },
      8);
}

void helper_process(long think_ms, long work_ms) {
  if (pipe(requests.data()) != 0 || pipe(replies.data()) != 0) std::abort();
  if (fork() == 0) {
    pthread_setname_np(pthread_self(), "converter");
    close(requests[1]);
    while (true) {
      pass_byte(requests[0], false);
      if (work_ms > 0) rebuild_index(work_ms);
      pass_byte(replies[1], true);
    }
  }
  repeat("pricer", [=] {
    convert_price();
    sleep_ms(think_ms);
  });
}

void backpressure() {
  repeat("archiver", [] { jobs.pop()(); });
  repeat("collector", [] { jobs.push(compress_block, 2); });
}

void file_lock() {
  const std::string path = "/proc/self/exe";
  repeat("indexer", [file = open(path.c_str(), O_RDONLY)] {
    flock(file, LOCK_EX);
    rebuild_index(30);
    flock(file, LOCK_UN);
    sleep_ms(5);
  });
  repeat("shopper", [file = open(path.c_str(), O_RDONLY)] {
    flock(file, LOCK_EX);
    flock(file, LOCK_UN);
    sleep_ms(2);
  });
}

void child_for_each_request(bool piped) {
  repeat("handler", [=] {
    if (pipe(replies.data()) != 0) std::abort();
    const pid_t child = fork();
    if (child == 0) {
      pthread_setname_np(pthread_self(), "thumbnailer");
      rebuild_index(40);
      pass_byte(replies[1], true);
      _exit(0);
    }
    if (piped) pass_byte(replies[0], false);
    waitpid(child, nullptr, 0);
    for (const int end : replies) close(end);
    sleep_ms(5);
  });
}

/// It replaces each worker that has waited for a client for a while.
void supervisor() {
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  const sockaddr any_name{AF_UNIX, {}};
  const timeval patience{0, 100'000};
  if (bind(listener, &any_name, sizeof any_name.sa_family) != 0 || listen(listener, 1) != 0) std::abort();
  setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  repeat("master", [=] {
    if (fork() == 0) _exit(accept(listener, nullptr, nullptr));
    wait(nullptr);
  });
}

/// One at a time polls for the next job, and then hands that post on.
void leader_and_followers() {
  if (pipe(requests.data()) != 0) std::abort();
  sem_init(&connections, 0, 1);
  repeat(
      "member",
      [] {
        sem_wait(&connections);
        pollfd wanted{requests[0], POLLIN, 0};
        poll(&wanted, 1, -1);
        pass_byte(requests[0], false);
        sem_post(&connections);
        sleep_ms(1);
      },
      4);
  repeat("source", [] {
    sleep_ms(50);
    pass_byte(requests[1], true);
  });
}

/// A thread that never rests gives each of the others this much to do.
void feed(void (*job)()) {
  repeat("worker", [] { jobs.pop()(); });
  repeat("source", [=] {
    for (int block = 0; block < 4; ++block) compress_block();
    jobs.push(job);
  });
}

void idle_on_system_v() {
  static const int set = semget(IPC_PRIVATE, 1, 0600);
  std::at_quick_exit([] { semctl(set, 0, IPC_RMID); });
  repeat(
      "member",
      [] {
        sembuf take{0, -1, 0};
        const timespec patience{0, 200'000'000};
        semtimedop(set, &take, 1, &patience);
      },
      2);
}

void mailbox_for_each_worker() {
  for (sem_t& mailbox : mailboxes) {
    sem_init(&mailbox, 0, 0);
    repeat("member", [&mailbox] { sem_wait(&mailbox); });
  }
  repeat("router", [] {
    for (sem_t& mailbox : mailboxes) {
      sleep_ms(15);
      sem_post(&mailbox);
    }
  });
}

void light_load() {
  repeat(
      "worker", [] { jobs.pop()(); }, 4);
  repeat("source", [] {
    sleep_ms(20);
    jobs.push([] { rebuild_index(5); });
  });
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)()> incidents = {
      {"slow-holder", [] { slow_holder(3, 25); }},
      {"rare-stall", [] { slow_holder(800, 60); }},
      {"connection-pool", connection_pool},
      {"executor", executor},
      {"slow-helper", [] { helper_process(3, 20); }},
      {"backpressure", backpressure},
      {"file-lock", file_lock},
      {"children", [] { child_for_each_request(false); }},
      {"piped-children", [] { child_for_each_request(true); }},
      {"starved", [] { feed(compress_block); }},
      // The healthy ones.
      {"idle", [] {}},
      {"quick-helper", [] { helper_process(100, 0); }},
      {"mailboxes", mailbox_for_each_worker},
      {"light-load", light_load},
      {"system-v", idle_on_system_v},
      {"supervisor", supervisor},
      {"leader", leader_and_followers},
      {"logger", [] { feed([] {}); }},
  };
  if (count != 2 || !incidents.contains(words[1])) return 2;
  incidents.at(words[1])();
  start_idlers();
  sleep_ms(1000);
  std::printf("lost %lld\n", static_cast<long long>(lost));
  std::fflush(stdout);
  std::quick_exit(0);
}
