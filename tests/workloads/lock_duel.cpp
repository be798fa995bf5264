// lock_duel KIND: a "flusher" holds a lock while a "worker" waits for it, round after round, beside an
// "idler" on a condition variable. The worker times its waits, and prints "waited NANOSECONDS".
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

pthread_mutex_t ledger_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t index_rwlock = PTHREAD_RWLOCK_INITIALIZER;
sem_t slot_semaphore;
std::atomic<int> bare_word;
pthread_mutex_t jobs_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t jobs_condition = PTHREAD_COND_INITIALIZER;

namespace {

constexpr int rounds = 20;
constexpr useconds_t hold_us = 25'000;

enum class Lock { mutex, rwlock, semaphore, bare };
Lock lock_kind = Lock::mutex;
pthread_mutex_t* mutex = &ledger_mutex;
int held[2];
int done[2];
bool finished = false;
std::atomic<long long> waited_ns;

long long now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000LL + time.tv_nsec;
}

void check(bool ok) {
  if (ok) return;
  std::perror("lock_duel");
  std::_Exit(1);
}

void send(int fd) { check(write(fd, "x", 1) == 1); }

void receive(int fd) {
  char byte = 0;
  check(read(fd, &byte, 1) == 1);
}

void name_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

[[gnu::always_inline]] inline void take(bool writing) {
  while (lock_kind == Lock::bare && bare_word.exchange(1) != 0)
    syscall(SYS_futex, &bare_word, FUTEX_WAIT_PRIVATE, 1, nullptr);
  if (lock_kind == Lock::mutex) check(pthread_mutex_lock(mutex) == 0);
  if (lock_kind == Lock::semaphore) check(sem_wait(&slot_semaphore) == 0);
  if (lock_kind == Lock::rwlock)
    check((writing ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&index_rwlock) == 0);
}

[[gnu::always_inline]] inline void release() {
  if (lock_kind == Lock::bare) {
    bare_word = 0;
    syscall(SYS_futex, &bare_word, FUTEX_WAKE_PRIVATE, 1);
  }
  if (lock_kind == Lock::mutex) check(pthread_mutex_unlock(mutex) == 0);
  if (lock_kind == Lock::semaphore) check(sem_post(&slot_semaphore) == 0);
  if (lock_kind == Lock::rwlock) check(pthread_rwlock_unlock(&index_rwlock) == 0);
}

}  // namespace

extern "C" [[gnu::noinline]] void sync_ledger() {
  take(true);
  send(held[1]);
  usleep(hold_us);
  release();
  receive(done[0]);
}

extern "C" [[gnu::noinline]] void post_entry(bool writing) {
  receive(held[0]);
  const long long start = now();
  take(writing);
  waited_ns += now() - start;
  release();
  send(done[1]);
}

extern "C" [[gnu::noinline]] void await_jobs() {
  name_thread("idler");
  pthread_mutex_lock(&jobs_mutex);
  while (!finished) pthread_cond_wait(&jobs_condition, &jobs_mutex);
  check(pthread_mutex_unlock(&jobs_mutex) == 0);
}

namespace {

void flusher() {
  name_thread("flusher");
  for (int i = 0; i < rounds; ++i) sync_ledger();
}

void worker() {
  name_thread("worker");
  for (int i = 0; i < rounds; ++i) post_entry(i % 2 == 0);
}

void duel_in_threads() {
  std::thread first(flusher);
  std::thread second(worker);
  first.join();
  second.join();
}

pthread_mutex_t* map_mutex(int file, int flags = MAP_SHARED) {
  void* page = mmap(nullptr, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, flags, file, 0);
  check(page != MAP_FAILED);
  return static_cast<pthread_mutex_t*>(page);
}

void make_mutex(pthread_mutex_t* place, int sharing, int protocol) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, sharing);
  pthread_mutexattr_setprotocol(&attributes, protocol);
  check(pthread_mutex_init(place, &attributes) == 0);
  mutex = place;
}

/// Two processes, which map the mutex at different addresses and take turns at waiting.
void duel_in_processes() {
  const int file = memfd_create("ledger", 0);
  check(ftruncate(file, sizeof(pthread_mutex_t)) == 0);
  make_mutex(map_mutex(file), PTHREAD_PROCESS_SHARED, PTHREAD_PRIO_NONE);
  int total[2];
  check(pipe(total) == 0);
  const pid_t child = fork();
  if (child == 0) mutex = map_mutex(file);
  (child == 0 ? worker : flusher)();
  std::swap(held, done);  // so that each pipe keeps its direction
  (child == 0 ? flusher : worker)();
  long long waited = waited_ns;
  if (child == 0) std::_Exit(write(total[1], &waited, sizeof waited) > 0 ? 0 : 1);
  check(read(total[0], &waited, sizeof waited) > 0 && waitpid(child, nullptr, 0) == child);
  waited_ns += waited;
}

/// A splice from a socket holds the pipe's mutex until data comes, and FIONREAD needs that mutex.
void duel_for_pipe() {
  int sockets[2];
  int spliced[2];
  check(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && pipe(spliced) == 0);
  std::thread holder([&] {
    name_thread("flusher");
    for (int i = 0; i < rounds; ++i) {
      check(splice(sockets[0], nullptr, spliced[1], nullptr, 1, 0) == 1);
      receive(spliced[0]);
      receive(done[0]);
    }
  });
  std::thread waiter([&] {
    name_thread("worker");
    for (int i = 0; i < rounds; ++i) {
      usleep(hold_us / 5);
      send(held[1]);
      int bytes = 0;
      const long long start = now();
      check(ioctl(spliced[0], FIONREAD, &bytes) == 0);
      waited_ns += now() - start;
      send(done[1]);
    }
  });
  for (int i = 0; i < rounds; ++i) {
    receive(held[0]);
    usleep(hold_us);
    send(sockets[1]);
  }
  holder.join();
  waiter.join();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view kind = argc > 1 ? argv[1] : "mutex";
  check(pipe(held) == 0 && pipe(done) == 0 && sem_init(&slot_semaphore, 0, 1) == 0);
  if (kind == "rwlock") lock_kind = Lock::rwlock;
  if (kind == "semaphore") lock_kind = Lock::semaphore;
  if (kind == "bare") lock_kind = Lock::bare;
  if (kind == "pi") make_mutex(&ledger_mutex, PTHREAD_PROCESS_PRIVATE, PTHREAD_PRIO_INHERIT);
  if (kind == "nameless")
    make_mutex(map_mutex(-1, MAP_PRIVATE | MAP_ANONYMOUS), PTHREAD_PROCESS_PRIVATE, PTHREAD_PRIO_NONE);

  std::thread idler(await_jobs);
  (kind == "shared" ? duel_in_processes : kind == "pipe" ? duel_for_pipe : duel_in_threads)();
  pthread_mutex_lock(&jobs_mutex);
  finished = true;
  pthread_mutex_unlock(&jobs_mutex);
  pthread_cond_signal(&jobs_condition);
  idler.join();
  std::fprintf(stderr, "waited %lld\n", waited_ns.load());
}
