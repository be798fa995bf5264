// What goes to standard error: notices, warnings and the progress line.
#pragma once

#include <string_view>

#include "common/event/summary.hpp"

namespace tsuite::cli {

/// A line on standard error, behind "tsuite: ". The text is made printable.
void inform(std::string_view text);
void warn(const std::vector<Warning>& warnings);

/// One line that is rewritten in place, only on a terminal, and only for work that takes a while.
class ProgressLine {
 public:
  /// `verb` is "tracing" or "reading".
  explicit ProgressLine(std::string_view verb);

  /// For SessionRequest::on_progress.
  void operator()(std::uint64_t events, double share);
  static void clear();

 private:
  std::string_view verb_;
  bool enabled_;
  Nanos started_ = monotonic_now();
  Nanos shown_ = started_;
};

}  // namespace tsuite::cli
