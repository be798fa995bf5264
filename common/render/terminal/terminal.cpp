#include "common/render/terminal/terminal.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/file.hpp"

namespace tsuite {
namespace {

// The alternate screen, without a cursor and without wrapping; and back.
constexpr std::string_view take_screen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view give_screen = "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l";

constexpr auto fatal_signals = std::to_array({SIGHUP, SIGINT, SIGQUIT, SIGILL, SIGABRT, SIGBUS, SIGFPE,
                                              SIGUSR1, SIGSEGV, SIGUSR2, SIGALRM, SIGTERM, SIGXCPU, SIGSYS});

// Signal handlers share these.
std::atomic<bool> screen_taken = false;
std::atomic<bool> keyboard_taken = false;
std::atomic<bool> stop_asked = false;
std::atomic<bool> continued = false;
termios usual_modes;
sigset_t handled;

void give_back() {
  if (keyboard_taken.exchange(false)) tcsetattr(STDIN_FILENO, TCSANOW, &usual_modes);
  if (screen_taken.exchange(false)) write_all(STDOUT_FILENO, give_screen);
}

void take(bool keyboard) {
  // In the background, this stops the process until it is in the foreground, where the modes are the job's.
  if (keyboard) tcdrain(STDIN_FILENO);
  if (keyboard && (keyboard_taken || tcgetattr(STDIN_FILENO, &usual_modes) == 0)) {
    termios modes = usual_modes;
    modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    modes.c_cc[VMIN] = 0;
    modes.c_cc[VTIME] = 0;
    keyboard_taken = true;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  if (!screen_taken.exchange(true)) write_all(STDOUT_FILENO, take_screen);
}

void on_fatal_signal(int number) {
  give_back();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

/// Leaves alone a signal that is ignored or that has a handler.
void handle(int number, void (*handler)(int)) {
  struct sigaction action {};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
  sigaddset(&handled, number);
}

void on_stop_signal(int /*number*/) { stop_asked = true; }

Terminal::Size measure() {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0 || window.ws_row == 0) return {};
  return {window.ws_col, window.ws_row};
}

}  // namespace

Terminal::Terminal(bool read_keys) : read_keys_(read_keys && isatty(STDIN_FILENO) != 0), size_(measure()) {
  sigemptyset(&handled);
  for (const int number : fatal_signals) handle(number, on_fatal_signal);
  take(read_keys_);
  handle(SIGTSTP, on_stop_signal);
  handle(SIGCONT, [](int) { continued = true; });
}

Terminal::~Terminal() {
  give_back();
  for (int number = 1; number < NSIG; ++number) {
    if (sigismember(&handled, number) == 1) std::signal(number, SIG_DFL);
  }
}

bool Terminal::is_capable() {
  const char* name = std::getenv("TERM");
  return name == nullptr || std::string_view(name) != "dumb";
}

bool Terminal::refresh() {
  const bool stopping = stop_asked.exchange(false);
  if (stopping) {
    give_back();
    std::signal(SIGTSTP, SIG_DFL);
    std::raise(SIGTSTP);
    handle(SIGTSTP, on_stop_signal);
  }
  const bool resumed = continued.exchange(false) || stopping;
  if (resumed) take(read_keys_);
  const Size before = std::exchange(size_, measure());
  return resumed || size_ != before;
}

std::string Terminal::keys() const {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  if (!read_keys_ || poll(&input, 1, 0) <= 0) return {};
  std::array<char, 64> bytes{};
  const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
  return {bytes.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

void Terminal::draw(const std::vector<std::string>& lines) const {
  std::string bytes;
  for (std::size_t row = 0; row < size_.rows; ++row) {
    bytes += fmt::format("\x1b[{};1H\x1b[K", row + 1);
    if (row < lines.size()) bytes += lines[row];
  }
  if (!write_all(STDOUT_FILENO, bytes)) throw OutputClosed();
}

}  // namespace tsuite
