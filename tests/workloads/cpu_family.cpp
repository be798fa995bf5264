// cpu_family [alone] [orphan] [wait] [cpu=N]
// Two threads and a child compete for one CPU, fault pages in, sleep and exit. Then it prints the sum of
// their schedstat delays, and its getrusage. `alone` starts none of them; with `orphan` the child leaves its
// work to a grandchild; `wait` begins on SIGUSR1.
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

namespace {

struct Shared {
  std::atomic<long> delay;
  std::atomic<int> orphans_done;
};
Shared* shared = nullptr;

long own_delay() {
  long delay = 0;
  std::FILE* file = std::fopen("/proc/thread-self/schedstat", "r");
  if (file == nullptr || std::fscanf(file, "%*d %ld", &delay) != 1) std::abort();
  std::fclose(file);
  return delay;
}

void* map(std::size_t size, int sharing) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) std::abort();
  return memory;
}

void work() {
  constexpr std::size_t pages = 1000;
  const auto page = static_cast<std::size_t>(getpagesize());
  auto* memory = static_cast<char*>(map(pages * page, MAP_PRIVATE));
  madvise(memory, pages * page, MADV_NOHUGEPAGE);
  for (std::size_t i = 0; i < pages; ++i) memory[i * page] = 1;
  munmap(memory, pages * page);
  for (int i = 0; i < 100; ++i) usleep(100);
  for (timespec time{}; time.tv_sec == 0 && time.tv_nsec < 80'000'000;)
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
}

void work_and_report() {
  work();
  shared->delay += own_delay();
}

void raise_family(bool with_orphan) {
  const pid_t child = fork();
  if (child == 0) {
    if (with_orphan && fork() == 0) {
      work_and_report();
      usleep(1000);
      ++shared->orphans_done;
      _exit(0);
    }
    if (!with_orphan) work();
    shared->delay += own_delay();
    _exit(0);
  }
  std::thread first(work_and_report);
  std::thread second(work_and_report);
  first.join();
  second.join();
  waitpid(child, nullptr, 0);
  while (with_orphan && shared->orphans_done == 0) usleep(1000);
}

long nanoseconds(const timeval& time) { return time.tv_sec * 1'000'000'000 + time.tv_usec * 1000; }

}  // namespace

int main(int argc, char** argv) {
  const long delay_before_main = own_delay();
  rusage before{};
  getrusage(RUSAGE_SELF, &before);
  const auto given = [&](std::string_view word) {
    for (int i = 1; i < argc; ++i) {
      if (word == argv[i]) return true;
    }
    return false;
  };
  shared = new (map(sizeof(Shared), MAP_SHARED)) Shared{};
  const bool placed = std::string_view(argv[argc - 1]).starts_with("cpu=");
  cpu_set_t one{};
  CPU_SET(static_cast<std::size_t>(placed ? std::atoi(argv[argc - 1] + 4) : sched_getcpu()), &one);
  sched_setaffinity(0, sizeof one, &one);
  if (given("wait")) {
    sigset_t start;
    sigemptyset(&start);
    sigaddset(&start, SIGUSR1);
    sigprocmask(SIG_BLOCK, &start, nullptr);
    std::fputs("ready\n", stderr);
    sigwaitinfo(&start, nullptr);
  }
  if (given("alone")) {
    work();
  } else {
    raise_family(given("orphan"));
  }

  rusage self{};
  rusage children{};
  getrusage(RUSAGE_SELF, &self);
  getrusage(RUSAGE_CHILDREN, &children);
  long cpu = 0;
  long switches = 0;
  long faults = 0;
  for (const rusage& usage : {self, children}) {
    cpu += nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
    switches += usage.ru_nvcsw + usage.ru_nivcsw;
    faults += usage.ru_minflt + usage.ru_majflt;
  }
  std::printf(
      "{\"delay\": %ld, \"delay_before_main\": %ld, \"cpu\": %ld, \"switches\": %ld, "
      "\"switches_before_main\": %ld, \"faults\": %ld}\n",
      shared->delay + own_delay(), delay_before_main, cpu, switches, before.ru_nvcsw + before.ru_nivcsw,
      faults);
}
