#include "cli/messages.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <string>

#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace tsuite::cli {
namespace {

std::atomic<bool> progress_showing = false;

}  // namespace

void inform(std::string_view text) {
  ProgressLine::clear();
  const std::string line = "tsuite: " + printable(text);
  // Logs and scripts get one line for each message.
  write_all(STDERR_FILENO, (isatty(STDERR_FILENO) != 0 ? wrapped(line, 100, 8) : line) + '\n');
}

void warn(const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings) {
    if (!warning.minor) inform("warning: " + warning.text());
  }
}

ProgressLine::ProgressLine(std::string_view verb) : verb_(verb), enabled_(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::operator()(std::uint64_t events, double share) {
  if (!enabled_ || monotonic_now() < shown_ + 500_ms) return;
  shown_ = monotonic_now();
  progress_showing = true;
  write_all(STDERR_FILENO,
            fmt::format("\r{}: {:.0f} s, {} events{}\x1b[K", verb_, (shown_ - started_).seconds(), events,
                        share < 0 ? "" : fmt::format(", {:.0f}%", share * 100)));
}

void ProgressLine::clear() {
  if (progress_showing.exchange(false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace tsuite::cli
