// Waits that time themselves. Prints a JSON object of the nanoseconds that each function was blocked.
//   why_waits kinds        a sleep, a poll, a pipe, a socket and a child, each in its own function
//   why_waits chain        A waits for B's mutex, while B waits on a pipe for the process C, which sleeps
//   why_waits reads FILE   500 direct reads by the thread "reader"
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

// Keeps a function's own frame, under its own name.
#define FRAME extern "C" __attribute__((noinline, optimize("no-optimize-sibling-calls")))

pthread_mutex_t chain_mutex = PTHREAD_MUTEX_INITIALIZER;

namespace {

void require(bool success, const char* action) {
  if (success) return;
  std::perror(action);
  std::_Exit(1);
}

long long read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}

long long run_queue_time() {
  char text[128] = {};
  const int file = open("/proc/thread-self/schedstat", O_RDONLY);
  long long queued = 0;
  require(read(file, text, sizeof text - 1) > 0 && std::sscanf(text, "%*s %lld", &queued) == 1, "schedstat");
  close(file);
  return queued;
}

/// A clock that moves only while the thread is blocked.
long long blocked_clock() {
  for (;;) {
    const long long queued = run_queue_time();
    const long long off_cpu = read_clock(CLOCK_MONOTONIC) - read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (run_queue_time() == queued) return off_cpu - queued;
  }
}

const char* separator = "{";

void timed(const char* name, auto action) {
  const long long before = blocked_clock();
  action();
  std::printf("%s\"%s\": %lld", separator, name, blocked_clock() - before);
  separator = ", ";
}

void send_byte(int file) { require(write(file, "x", 1) == 1, "write"); }

}  // namespace

FRAME void wait_in_sleep() { usleep(200'000); }
FRAME void wait_in_poll() { poll(nullptr, 0, 200); }
FRAME void wait_in_pipe(int file) {
  char byte = 0;
  require(read(file, &byte, 1) == 1, "read a pipe");
}
FRAME void wait_in_socket(int file) {
  char byte = 0;
  require(recv(file, &byte, 1, 0) == 1, "read a socket");
}
FRAME void wait_in_child(pid_t child) { waitpid(child, nullptr, 0); }
FRAME void a_takes_mutex() {
  pthread_mutex_lock(&chain_mutex);
  pthread_mutex_unlock(&chain_mutex);
}
FRAME void c_naps() { usleep(400'000); }

FRAME void read_directly(int file, void* buffer) {
  for (off_t block = 0; block < 500; ++block)
    require(pread(file, buffer, 4096, block * 4096) == 4096, "read");
}

namespace {

void kinds() {
  int pipes[2];
  int sockets[2];
  require(pipe(pipes) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0, "open");
  timed("wait_in_sleep", wait_in_sleep);
  timed("wait_in_poll", wait_in_poll);
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_NAME, "answerer");
    for (const int file : {pipes[1], sockets[1]}) {
      usleep(250'000);
      send_byte(file);
    }
    usleep(250'000);
    _exit(0);
  }
  timed("wait_in_pipe", [&] { wait_in_pipe(pipes[0]); });
  timed("wait_in_socket", [&] { wait_in_socket(sockets[0]); });
  timed("wait_in_child", [&] { wait_in_child(child); });
}

void chain() {
  int ask[2];
  int answer[2];
  int locked[2];
  require(pipe(ask) == 0 && pipe(answer) == 0 && pipe(locked) == 0, "open");
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_NAME, "chain-c");
    wait_in_pipe(ask[0]);
    c_naps();
    send_byte(answer[1]);
    _exit(0);
  }
  std::thread holder([&] {
    prctl(PR_SET_NAME, "chain-b");
    pthread_mutex_lock(&chain_mutex);
    send_byte(locked[1]);
    wait_in_pipe(answer[0]);
    pthread_mutex_unlock(&chain_mutex);
  });
  prctl(PR_SET_NAME, "chain-a");
  wait_in_pipe(locked[0]);
  send_byte(ask[1]);
  timed("a_takes_mutex", a_takes_mutex);
  holder.join();
  waitpid(child, nullptr, 0);
}

void reads(const char* path) {
  constexpr std::size_t size = 500 * 4096;
  void* buffer = std::aligned_alloc(4096, size);
  const int file = open(path, O_RDWR | O_CREAT | O_DIRECT, 0600);
  require(file >= 0, "open for direct I/O");
  require(pwrite(file, buffer, size, 0) == static_cast<ssize_t>(size) && fsync(file) == 0, "fill the file");
  // The main thread has paged in all that the reader will run.
  blocked_clock();
  require(pread(file, buffer, 4096, 0) == 4096, "read");
  std::thread([&] {
    prctl(PR_SET_NAME, "reader");
    timed("read_directly", [&] { read_directly(file, buffer); });
  }).join();
  std::free(buffer);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "kinds") {
    kinds();
  } else if (mode == "chain") {
    chain();
  } else if (mode == "reads" && argc > 2) {
    reads(argv[2]);
  } else {
    return 2;
  }
  std::puts("}");
}
