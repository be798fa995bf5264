// Two threads take two mutexes in opposite orders. It prints "deadlocked" once both are asleep, and ends
// by itself after two minutes.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>

namespace {

pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
std::atomic<pid_t> transferring;
std::atomic<pid_t> auditing;

bool is_in_futex(pid_t tid) {
  std::FILE* file = std::fopen(("/proc/self/task/" + std::to_string(tid) + "/syscall").c_str(), "r");
  if (file == nullptr) return false;
  int number = -1;
  const bool found = std::fscanf(file, "%d", &number) == 1;
  std::fclose(file);
  return found && number == SYS_futex;
}

}  // namespace

extern "C" {

[[gnu::noinline]] void transfer() {
  pthread_setname_np(pthread_self(), "transfer");
  pthread_mutex_lock(&accounts);
  transferring = gettid();
  while (auditing == 0) usleep(1000);
  pthread_mutex_lock(&ledger);
  std::puts("unreachable");
}

[[gnu::noinline]] void audit() {
  pthread_setname_np(pthread_self(), "audit");
  pthread_mutex_lock(&ledger);
  auditing = gettid();
  while (transferring == 0) usleep(1000);
  pthread_mutex_lock(&accounts);
  std::puts("unreachable");
}
}

int main() {
  alarm(120);
  std::thread first(transfer);
  std::thread second(audit);
  while (!is_in_futex(transferring) || !is_in_futex(auditing)) usleep(1000);
  std::puts("deadlocked");
  std::fflush(stdout);
  first.join();
  second.join();
  return 0;
}
