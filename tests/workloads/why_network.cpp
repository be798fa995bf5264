// The parts of a service over TCP, one to a process. A server prints "port N" once it listens. Each message
// is a short HTTP head.
//   why_network store HOW ADDRESS     HOW: quick, slow (it naps 30 ms), locked (its janitor naps with the
//   lock),
//                                     news (it sends unasked), mute (it never replies)
//   why_network relay ADDRESS PORT    an epoll loop in front of that server
//   why_network caller HOW ADDRESS PORT   HOW: read, poll, anew (a connection for each request), once, listen
// A caller prints "ready", and on SIGTERM the share of its time since then that it waited for replies.
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "tests/workloads/offcpu_stopwatch.hpp"

// Keeps a function's own frame, under its own name.
#define FRAME extern "C" __attribute__((noinline, optimize("no-optimize-sibling-calls")))

pthread_mutex_t shelf_mutex = PTHREAD_MUTEX_INITIALIZER;

namespace {

constexpr std::string_view request = "GET / HTTP/1.1\r\nHost: test\r\n\r\n";
constexpr std::string_view reply = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

volatile std::sig_atomic_t stopping = 0;

int checked(int result, const char* action) {
  if (result >= 0) return result;
  std::perror(action);
  std::_Exit(1);
}

sockaddr_in address_of(const char* host, const char* port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(static_cast<std::uint16_t>(std::strtol(port, nullptr, 10)));
  inet_pton(AF_INET, host, &address.sin_addr);
  return address;
}

int listen_on(const char* host) {
  sockaddr_in address = address_of(host, "0");
  socklen_t size = sizeof address;
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  checked(bind(fd, reinterpret_cast<sockaddr*>(&address), size), "bind");
  listen(fd, 16);
  getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size);
  std::printf("port %d\n", ntohs(address.sin_port));
  std::fflush(stdout);
  return fd;
}

int dial(const sockaddr_in& address) {
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  checked(connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return fd;
}

bool put(int fd, std::string_view text) { return send(fd, text.data(), text.size(), MSG_NOSIGNAL) > 0; }

bool get(int fd) {
  char buffer[4096];
  return read(fd, buffer, sizeof buffer) > 0;
}

}  // namespace

FRAME void dust_shelf() {
  pthread_mutex_lock(&shelf_mutex);
  workload::sleep_ms(40);
  pthread_mutex_unlock(&shelf_mutex);
}

FRAME void reach_shelf() {
  pthread_mutex_lock(&shelf_mutex);
  pthread_mutex_unlock(&shelf_mutex);
}

FRAME void ponder() { workload::sleep_ms(30); }

FRAME void attend(int fd, std::string_view how) {
  while (get(fd)) {
    if (how == "slow") ponder();
    if (how == "locked") reach_shelf();
    while (how == "news" && put(fd, reply)) ponder();
    if (how != "mute") put(fd, reply);
  }
  close(fd);
}

FRAME void converse(int fd, bool polls) {
  put(fd, request);
  pollfd watched[] = {{fd, POLLIN, 0}, {-1, 0, 0}};
  if (!polls || poll(watched, 2, -1) > 0) get(fd);
}

namespace {

[[noreturn]] void store(std::string_view how, const char* host) {
  if (how == "locked") {
    std::thread([] {
      prctl(PR_SET_NAME, "janitor");
      for (;; workload::sleep_ms(2)) dust_shelf();
    }).detach();
  }
  for (const int listener = listen_on(host);;)
    std::thread(attend, accept(listener, nullptr, nullptr), how).detach();
}

[[noreturn]] void relay(const sockaddr_in& behind) {
  const int upstream = dial(behind);
  const int listener = listen_on("127.0.0.1");
  const int events = epoll_create1(0);
  const auto watch = [&](int fd) {
    epoll_event event{EPOLLIN, {.fd = fd}};
    epoll_ctl(events, EPOLL_CTL_ADD, fd, &event);
  };
  watch(upstream);
  watch(listener);
  for (int client = -1;;) {
    epoll_event event{};
    if (epoll_wait(events, &event, 1, -1) != 1) continue;
    const int fd = event.data.fd;
    if (fd == listener) {
      watch(accept(listener, nullptr, nullptr));
    } else if (!get(fd)) {
      close(fd);
    } else if (fd == upstream) {
      put(client, reply);
    } else {
      client = fd;
      put(upstream, request);
    }
  }
}

void caller(std::string_view how, const sockaddr_in& server) {
  struct sigaction action {};
  action.sa_handler = [](int) { stopping = 1; };
  sigaction(SIGTERM, &action, nullptr);
  int fd = dial(server);
  if (how == "once" || how == "listen") converse(fd, false);
  std::puts("ready");
  std::fflush(stdout);
  const std::int64_t start = workload::read_clock(CLOCK_MONOTONIC);
  std::int64_t waited = 0;
  while (stopping == 0) {
    if (how == "once" || how == "listen") {
      get(fd);
      continue;
    }
    if (how == "anew") {
      close(fd);
      fd = dial(server);
    }
    {
      const workload::OffCpuStopwatch stopwatch(waited);
      converse(fd, how == "poll");
    }
    workload::sleep_ms(4);
  }
  std::fprintf(
      stderr, "%f\n",
      static_cast<double>(waited) / static_cast<double>(workload::read_clock(CLOCK_MONOTONIC) - start));
}

}  // namespace

int main(int count, char** words) {
  if (count < 4) return 2;
  const std::string_view part = words[1];
  prctl(PR_SET_NAME, words[1]);
  // Where this is allowed, a crowded machine's run queue stays out of the story.
  const sched_param priority{1};
  sched_setscheduler(0, SCHED_FIFO, &priority);
  if (part == "store") store(words[2], words[3]);
  if (part == "relay") relay(address_of(words[2], words[3]));
  if (part != "caller" || count < 5) return 2;
  caller(words[2], address_of(words[3], words[4]));
}
