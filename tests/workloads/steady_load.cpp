// steady_load PAIRS PERIOD_US: each client asks its own server a question over pipes at that period, which
// takes three to six switches. It says "ready", and runs until it is killed.
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;

void serve(int questions, int answers) {
  pthread_setname_np(pthread_self(), "server");
  for (char byte = 0; read(questions, &byte, 1) == 1 && write(answers, &byte, 1) == 1;) {
  }
}

void ask(int questions, int answers, Clock::time_point next, Clock::duration period) {
  pthread_setname_np(pthread_self(), "client");
  for (char byte = 0; write(questions, &byte, 1) == 1 && read(answers, &byte, 1) == 1;)
    std::this_thread::sleep_until(next += period);
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  const long pairs = std::strtol(words[1], nullptr, 10);
  const std::chrono::microseconds period(std::strtol(words[2], nullptr, 10));
  const Clock::time_point start = Clock::now();
  for (long pair = 0; pair < pairs; ++pair) {
    std::array<int, 2> questions{};
    std::array<int, 2> answers{};
    if (pipe(questions.data()) != 0 || pipe(answers.data()) != 0) return 1;
    std::thread(serve, questions[0], answers[1]).detach();
    std::thread(ask, questions[1], answers[0], start + period * pair / pairs, period).detach();
  }
  std::puts("ready");
  std::fflush(stdout);
  pause();
}
