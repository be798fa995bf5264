// A small service with a few troubles, for `tsuite why` to explain. Usage: demo_service [SECONDS] [fixed]
//
// Workers post entries under a mutex. The flusher holds that mutex while it syncs a file and asks the signer
// for a signature, and the signer shares its CPU with an encoder that never rests.
// With "fixed", the flusher lets the mutex go first.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

// Keeps a function's own frame, under its own name.
#define FRAME extern "C" __attribute__((noinline, optimize("no-optimize-sibling-calls")))

std::mutex ledger_mutex;

namespace {

std::atomic<bool> stopping;
bool fixed = false;
int ledger_file = -1;
int to_signer[2];
int from_signer[2];

void require(bool success, const char* action) {
  if (success) return;
  std::perror(action);
  std::_Exit(1);
}

std::int64_t cpu_microseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000 + now.tv_nsec / 1'000;
}

void compute(std::int64_t microseconds) {
  const std::int64_t end = cpu_microseconds() + microseconds;
  while (cpu_microseconds() < end) {
    for (int round = 0; round < 10'000; ++round) asm volatile("");
  }
}

void move_to_last_cpu() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return;
  for (std::size_t cpu = 0; CPU_COUNT(&cpus) > 1; ++cpu) CPU_CLR(cpu, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

}  // namespace

FRAME void post_entry() {
  const std::lock_guard lock(ledger_mutex);
  compute(20);
}

FRAME void await_request() { usleep(2'000); }

FRAME void serve() {
  while (!stopping) {
    await_request();
    post_entry();
    compute(300);
  }
}

FRAME void sync_ledger() {
  static const char page[4096] = "entries";
  for (off_t offset = 0; offset < 16 * 4096; offset += 4096) {
    require(pwrite(ledger_file, page, sizeof page, offset) > 0 && fdatasync(ledger_file) == 0, "sync");
  }
}

FRAME void get_signature() {
  char byte = 0;
  require(write(to_signer[1], &byte, 1) == 1 && read(from_signer[0], &byte, 1) == 1, "ask the signer");
}

FRAME void flush_ledger() {
  while (!stopping) {
    usleep(2'000);
    std::unique_lock lock(ledger_mutex);
    if (fixed) lock.unlock();
    sync_ledger();
    get_signature();
  }
  close(to_signer[1]);
}

FRAME void sign_batches() {
  move_to_last_cpu();
  char byte = 0;
  while (read(to_signer[0], &byte, 1) == 1) {
    compute(3'000);
    require(write(from_signer[1], &byte, 1) == 1, "answer the flusher");
  }
}

FRAME void encode() {
  move_to_last_cpu();
  while (!stopping) compute(1'000);
}

FRAME void watch_config() {
  while (!stopping) poll(nullptr, 0, 50);
}

int main(int argc, char** argv) {
  const double seconds = argc > 1 ? std::strtod(argv[1], nullptr) : 2;
  fixed = argc > 2 && std::string(argv[2]) == "fixed";
  // /tmp is often in memory, where a sync waits for nothing.
  const char* temporary = std::getenv("TMPDIR");
  std::string folder = std::string(temporary != nullptr ? temporary : "/var/tmp") + "/demo_service.XXXXXX";
  require(mkdtemp(folder.data()) != nullptr, "make a folder");
  const std::string path = folder + "/ledger.dat";
  ledger_file = open(path.c_str(), O_WRONLY | O_CREAT, 0600);
  require(ledger_file >= 0 && pipe(to_signer) == 0 && pipe(from_signer) == 0, "open");

  std::vector<std::thread> threads;
  const auto start = [&](const std::string& name, void (*body)()) {
    threads.emplace_back([name, body] {
      pthread_setname_np(pthread_self(), name.c_str());
      body();
    });
  };
  for (int worker = 1; worker <= 4; ++worker) start("worker-" + std::to_string(worker), serve);
  start("flusher", flush_ledger);
  start("signer", sign_batches);
  start("encoder", encode);
  start("watcher", watch_config);

  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  stopping = true;
  for (std::thread& thread : threads) thread.join();
  unlink(path.c_str());
  rmdir(folder.c_str());
}
