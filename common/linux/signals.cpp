#include "common/linux/signals.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "common/base/units.hpp"

namespace tsuite {
namespace {

constexpr std::array<int, 4> stop_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

std::atomic<std::int64_t> first_received{0};
std::atomic<int> notifier{-1};

void note_signal(int number) {
  const int saved = errno;
  const Nanos now = monotonic_now();
  std::int64_t first = 0;
  // sudo and timeout pass on a signal that the terminal has already delivered, so a quick second one is no
  // demand.
  if (!first_received.compare_exchange_strong(first, now.count()) && now - Nanos(first) > 1_s) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  eventfd_write(notifier, 1);
  errno = saved;
}

struct InheritedSignals {
  InheritedSignals() {
    sigemptyset(&ignored);
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction action {};
      if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
        sigaddset(&ignored, number);
    }
  }

  sigset_t ignored{};
  sigset_t blocked{};
};

const InheritedSignals& inherited_signals() {
  static const InheritedSignals signals;
  return signals;
}

}  // namespace

void remember_inherited_signals() { inherited_signals(); }

void restore_inherited_signals() {
  const InheritedSignals& signals = inherited_signals();
  for (int number = 1; number < NSIG; ++number)
    std::signal(number, sigismember(&signals.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
  pthread_sigmask(SIG_SETMASK, &signals.blocked, nullptr);
}

StopSignals::StopSignals() {
  remember_inherited_signals();
  if (notifier < 0) notifier = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  monotonic_now();  // Its first call reads a file, which a handler must not.
  struct sigaction action {};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < stop_signals.size(); ++i) {
    sigaction(stop_signals[i], nullptr, &previous_[i]);
    // A shell ignores SIGINT in its background jobs, yet `kill -INT` is how scripts stop a tracer.
    if (previous_[i].sa_handler != SIG_IGN || stop_signals[i] == SIGINT)
      sigaction(stop_signals[i], &action, nullptr);
  }
}

StopSignals::~StopSignals() {
  for (std::size_t i = 0; i < stop_signals.size(); ++i) sigaction(stop_signals[i], &previous_[i], nullptr);
}

bool StopSignals::received() const { return first_received != 0; }

int StopSignals::fd() const { return notifier; }

}  // namespace tsuite
