#include "cli/messages.hpp"

#include <unistd.h>

#include <string>

#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace tsuite::cli {
namespace {

bool progress_showing = false;

}  // namespace

void inform(std::string_view text) {
  ProgressLine::clear();
  const std::string line = "tsuite: " + printable(text);
  // Logs and scripts get one line for each message.
  write_all(STDERR_FILENO, (isatty(STDERR_FILENO) != 0 ? wrapped(line, 100, 8) : line) + '\n');
}

ProgressLine::ProgressLine(bool wanted)
    : enabled_(wanted && isatty(STDERR_FILENO) != 0), next_(monotonic_now() + 500_ms) {}

bool ProgressLine::due() {
  if (!enabled_ || monotonic_now() < next_) return false;
  next_ = monotonic_now() + 500_ms;
  return true;
}

void ProgressLine::show(std::string_view text) {
  progress_showing = true;
  write_all(STDERR_FILENO, "\r" + printable(text) + "\x1b[K");
}

void ProgressLine::clear() {
  if (std::exchange(progress_showing, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace tsuite::cli
