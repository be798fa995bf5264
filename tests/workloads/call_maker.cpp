// Makes system calls and function calls that it counts itself. The first argument picks the scene.
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

void* volatile kept;

long long nanoseconds_since(Clock::time_point start) { return (Clock::now() - start) / 1ns; }

void must(bool worked) {
  if (!worked) std::abort();
}

void count_calls() {
  const auto work = [] {
    for (int call = 0; call < 5000; ++call) syscall(SYS_getppid);
    for (int call = 0; call < 30; ++call) must(chdir("/no/such/folder") != 0);
    for (int call = 0; call < 7; ++call) must(chdir("/dev/null") != 0);
  };
  std::thread other(work);
  work();
  other.join();
  std::signal(SIGUSR1, [](int) {});
  for (int call = 0; call < 3; ++call) std::raise(SIGUSR1);
}

/// One number for three files in turn, the last of which is gone at once.
void reuse_descriptor() {
  for (const auto& [path, calls] : {std::pair{"/dev/null", 11}, {"/dev/urandom", 5}, {"/dev/zero", 23}}) {
    const int file = open(path, O_WRONLY);
    for (int call = 0; call < calls; ++call) lseek(file, 0, SEEK_SET);
    if (calls != 5) std::this_thread::sleep_for(400ms);
    close(file);
  }
}

/// A child stops and continues this process in the middle of one sleep.
void be_stopped() {
  if (fork() == 0) {
    for (const int signal : {SIGSTOP, SIGCONT}) {
      for (const auto start = Clock::now(); Clock::now() - start < 100ms;) continue;
      kill(getppid(), signal);
    }
    _exit(0);
  }
  const timespec time{0, 800'000'000};
  must(syscall(SYS_nanosleep, &time, nullptr) == 0);
  wait(nullptr);
}

/// Prints the nanoseconds that a call takes. With a rate, it keeps to that.
void flood(long calls, long rate) {
  const auto start = Clock::now();
  for (long call = 0; call < calls; ++call) {
    syscall(SYS_getppid);
    while (rate != 0 && nanoseconds_since(start) < call * 1'000'000'000 / rate) continue;
  }
  std::printf("{\"call_ns\": %lld}\n", nanoseconds_since(start) / calls);
}

}  // namespace

extern "C" {

[[gnu::noipa]] void await_reply(int pipe) {
  char letter = 0;
  const auto start = Clock::now();
  must(read(pipe, &letter, 1) == 1);
  std::printf("{\"read_ns\": %lld}\n", nanoseconds_since(start));
}

[[gnu::noipa]] void take_block(std::size_t size) {
  kept = std::malloc(size);
  std::free(kept);
}

[[gnu::noipa]] void take_small_blocks() {
  for (std::size_t size = 0; size < 1000; ++size) take_block(size);
  kept = nullptr;
}

[[gnu::noipa]] void take_large_blocks() {
  for (int block = 0; block < 50; ++block) take_block(100'000);
  kept = nullptr;
}
}

int main(int count, char** words) {
  const std::string scene = count > 1 ? words[1] : "";
  if (scene == "count") count_calls();
  if (scene == "reuse") reuse_descriptor();
  if (scene == "stopped") be_stopped();
  if (scene == "flood" && count == 4) flood(std::atol(words[2]), std::atol(words[3]));
  if (scene == "exec") std::thread([&] { execl(words[0], words[0], "count", nullptr); }).join();
  if (scene == "slow") {
    int ends[2];
    must(pipe(ends) == 0);
    std::thread replier([&] {
      std::this_thread::sleep_for(300ms);
      must(write(ends[1], "x", 1) == 1);
    });
    await_reply(ends[0]);
    replier.join();
  }
  if (scene == "allocate") {
    std::thread(take_small_blocks).join();
    if (fork() == 0) {
      take_large_blocks();
      _exit(0);
    }
    wait(nullptr);
  }
  if (scene == "churn" && count == 3) {
    const long calls = std::atol(words[2]);
    const auto start = Clock::now();
    for (long call = 0; call < calls; ++call) take_block(64);
    std::printf("{\"call_ns\": %lld}\n", nanoseconds_since(start) / calls);
  }
}
