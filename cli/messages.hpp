// What goes to standard error: notices, warnings and the progress line.
#pragma once

#include <string_view>

#include "common/base/units.hpp"

namespace tsuite::cli {

/// A line on standard error, behind "tsuite: ". The text is made printable.
void inform(std::string_view text);

/// One line that is rewritten in place, only on a terminal, and only for work that takes a while.
class ProgressLine {
 public:
  explicit ProgressLine(bool wanted);
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  /// Whether it is time for show().
  bool due();
  void show(std::string_view text);
  static void clear();

 private:
  bool enabled_;
  Nanos next_;
};

}  // namespace tsuite::cli
