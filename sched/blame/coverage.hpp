// A set of moments that can say quickly how much of a span it holds.
#pragma once

#include <algorithm>
#include <vector>

#include "common/base/units.hpp"

namespace tsuite::sched {

class Coverage {
 public:
  /// Spans come in order, and do not overlap.
  void append(Span span) {
    if (span.empty()) return;
    if (!pieces_.empty() && pieces_.back().span.end == span.begin) {
      pieces_.back().span.end = span.end;
    } else {
      pieces_.push_back(
          {span, pieces_.empty() ? 0_ns : pieces_.back().before + pieces_.back().span.length()});
    }
  }
  void clear() { pieces_.clear(); }
  Nanos within(Span span) const { return pieces_.empty() ? 0_ns : until(span.end) - until(span.begin); }

 private:
  struct Piece {
    Span span;
    Nanos before;  // the length of all earlier pieces
  };

  Nanos until(Nanos time) const {
    const auto next = std::partition_point(pieces_.begin(), pieces_.end(),
                                           [&](const Piece& piece) { return piece.span.begin < time; });
    if (next == pieces_.begin()) return 0_ns;
    const Piece& piece = *(next - 1);
    return piece.before + std::min(time, piece.span.end) - piece.span.begin;
  }

  std::vector<Piece> pieces_;
};

}  // namespace tsuite::sched
