// Waits for locks that do not end: lock_standoff cycles|held|rare [SECONDS]. It prints "ready" once every
// thread is on its way to sleep, and is killed by an alarm after SECONDS.
//   cycles  deadlocks of one, two and three threads, named 1a, 2a, 2b and so on, and "behind", which queues
//   held    for each kind of lock, "has-KIND" sleeps holding it, and "for-KIND" waits for it
//   rare    "server" idles in long polls, and is held up once, by "rotator"; it prints for how long, and
//   exits
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <new>
#include <string>
#include <thread>

using Step = std::function<void()>;

pthread_mutex_t ring_locks[6];
pthread_mutex_t log_lock;

extern "C" {

[[gnu::noinline]] void sleep_holding(const Step& take) {
  take();
  while (true) pause();
}

[[gnu::noinline]] void wait_in_vain(const Step& take) {
  take();
  std::puts("unreachable");
}
}

namespace {

struct Shared {
  std::atomic<int> steps;
  pthread_mutex_t mutex;
};
Shared* shared = nullptr;

void await_steps(int count) {
  while (shared->steps < count) usleep(1000);
}

void start(const std::string& name, bool as_process, const Step& body) {
  const auto named = [=] {
    prctl(PR_SET_NAME, name.c_str());
    body();
  };
  if (!as_process) return std::thread(named).detach();
  if (fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  named();
  _exit(0);
}

void cycles() {
  const auto member = [](const char* name, int has, int wants) {
    start(name, false, [=] {
      if (has >= 0) pthread_mutex_lock(&ring_locks[has]);
      ++shared->steps;
      await_steps(7);
      wait_in_vain([=] { pthread_mutex_lock(&ring_locks[wants]); });
    });
  };
  member("1a", 0, 0);
  member("2a", 1, 2);
  member("2b", 2, 1);
  member("3a", 3, 4);
  member("3b", 4, 5);
  member("3c", 5, 3);
  member("behind", -1, 1);
  await_steps(7);
}

enum class Apart { neither, waiter, both };

void standoff(const std::string& kind, Apart apart, const Step& take, const Step& want) {
  const int before = shared->steps;
  start("has-" + kind, apart == Apart::both, [=] {
    sleep_holding([=] {
      take();
      ++shared->steps;
    });
  });
  await_steps(before + 1);
  start("for-" + kind, apart != Apart::neither, [=] {
    ++shared->steps;
    wait_in_vain(want);
  });
  await_steps(before + 2);
}

template <typename Setter>
void mutex_standoff(const std::string& kind, Apart apart, Setter set, int value, pthread_mutex_t* mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  set(&attributes, value);
  pthread_mutex_init(mutex, &attributes);
  const Step take = [=] { pthread_mutex_lock(mutex); };
  standoff(kind, apart, take, take);
}

template <typename Take, typename Want>
void rwlock_standoff(const std::string& kind, Take take, Want want) {
  auto* lock = new pthread_rwlock_t;
  pthread_rwlock_init(lock, nullptr);
  standoff(
      kind, Apart::neither, [=] { take(lock); }, [=] { want(lock); });
}

void file_standoff(const std::string& kind, void (*lock)(int)) {
  const std::string path = "/proc/self/fd/" + std::to_string(memfd_create(kind.c_str(), 0));
  const Step take = [=] { lock(open(path.c_str(), O_RDWR)); };
  standoff(kind, Apart::both, take, take);
}

void held() {
  file_standoff("flock", [](int fd) { flock(fd, LOCK_EX); });
  file_standoff("posix", [](int fd) {
    struct flock whole {};
    whole.l_type = F_WRLCK;
    fcntl(fd, F_SETLKW, &whole);
  });
  mutex_standoff("shared", Apart::both, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED, &shared->mutex);
  // The child's copy of this one names a thread of the parent, which cannot unlock it.
  mutex_standoff("copy", Apart::waiter, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED, &log_lock);
  const auto own = [](const std::string& kind, auto set, int value) {
    mutex_standoff(kind, Apart::neither, set, value, new pthread_mutex_t);
  };
  own("mutex", pthread_mutexattr_settype, PTHREAD_MUTEX_NORMAL);
  own("recursive", pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
  own("robust", pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
  own("pi", pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
  rwlock_standoff("write", pthread_rwlock_wrlock, pthread_rwlock_wrlock);
  rwlock_standoff("read", pthread_rwlock_wrlock, pthread_rwlock_rdlock);
  rwlock_standoff("readers", pthread_rwlock_rdlock, pthread_rwlock_wrlock);
  const Step lock_input = [] { flockfile(stdin); };
  standoff("stream", Apart::neither, lock_input, lock_input);
}

void rare() {
  prctl(PR_SET_NAME, "server");
  poll(nullptr, 0, 400);
  start("rotator", false, [] {
    pthread_mutex_lock(&log_lock);
    ++shared->steps;
    usleep(450'000);
    pthread_mutex_unlock(&log_lock);
  });
  await_steps(1);
  const auto began = std::chrono::steady_clock::now();
  pthread_mutex_lock(&log_lock);
  const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - began;
  std::printf("%lld\n", static_cast<long long>(waited.count()));
  poll(nullptr, 0, 400);
}

}  // namespace

int main(int count, char** words) {
  if (count < 2) return 2;
  alarm(count > 2 ? static_cast<unsigned>(std::atoi(words[2])) : 120);
  shared =
      new (mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Shared{};
  const std::string mode = words[1];
  if (mode == "rare") {
    rare();
    return 0;
  }
  mode == "cycles" ? cycles() : held();
  std::fputs("ready\n", stderr);
  while (true) pause();
}
