// Short threads and processes, for the tests and the benchmark of memory. Each mode prints its count, and
// `requests` also the nanoseconds that its threads waited for the lock.
//   churn threads COUNT     one after another, each with a short sleep
//   churn named COUNT       the same, each with a name of its own
//   churn forks COUNT       processes
//   churn pipes COUNT       processes that each answer through a new pipe, and have a thread to join
//   churn execs COUNT       processes that load this program again
//   churn requests COUNT    a thread for each request, which waits for a lock that the main thread sleeps on
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

pthread_rwlock_t routing_table = PTHREAD_RWLOCK_INITIALIZER;

namespace {

std::atomic<long> waited_ns;

void nap() { usleep(10); }

void short_thread(long number, bool named) {
  std::thread([=] {
    prctl(PR_SET_NAME, named ? ("job-" + std::to_string(number)).c_str() : "job");
    nap();
  }).join();
}

bool short_process(std::string_view mode, const char* program) {
  int answer[2] = {-1, -1};
  if (mode == "pipes" && pipe(answer) != 0) return false;
  char byte = 0;
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_NAME, "job");
    if (mode == "execs") execl(program, program, "nap", nullptr);
    if (mode == "pipes") std::thread(nap).join();
    nap();
    _exit(mode == "pipes" && write(answer[1], &byte, 1) != 1 ? 1 : 0);
  }
  if (child < 0) return false;
  if (mode == "pipes") {
    close(answer[1]);
    if (read(answer[0], &byte, 1) != 1) return false;
    close(answer[0]);
  }
  return waitpid(child, nullptr, 0) == child;
}

[[gnu::noinline]] void look_up_route() {
  prctl(PR_SET_NAME, "request");
  const auto began = std::chrono::steady_clock::now();
  pthread_rwlock_rdlock(&routing_table);
  waited_ns += std::chrono::nanoseconds(std::chrono::steady_clock::now() - began).count();
  pthread_rwlock_unlock(&routing_table);
}

void serve(long count) {
  constexpr std::size_t at_once = 8;
  for (long served = 0; served < count;) {
    std::vector<std::thread> requests;
    pthread_rwlock_wrlock(&routing_table);
    for (; served < count && requests.size() < at_once; ++served) requests.emplace_back(look_up_route);
    usleep(10'000);
    pthread_rwlock_unlock(&routing_table);
    for (std::thread& request : requests) request.join();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  const long count = argc > 2 ? std::atol(argv[2]) : 0;
  if (mode == "nap") {
    nap();
    return 0;
  }
  if (mode == "requests") {
    serve(count);
  } else if (mode == "threads" || mode == "named") {
    for (long number = 0; number < count; ++number) short_thread(number, mode == "named");
  } else if (mode == "forks" || mode == "pipes" || mode == "execs") {
    for (long number = 0; number < count; ++number) {
      if (!short_process(mode, argv[0])) return 1;
    }
  } else {
    return 2;
  }
  std::printf("count %ld\nwaited_ns %ld\n", count, waited_ns.load());
  return 0;
}
