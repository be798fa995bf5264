// How much of the report rests on stacks that are estimated or missing.
#pragma once

#include <string>
#include <vector>

#include "common/render/report/leeway.hpp"
#include "why/report/cause_lines.hpp"

namespace tsuite::why {

/// The thread's blocked time with an estimated stack or none.
Nanos unsure_time(const ThreadTimes& times);
/// `unsure` is that time, of the wait's thread or the line's threads. A wait without a stack has no leeway.
Leeway leeway_of(const Cause& wait, Nanos unsure);
Leeway leeway_of(const CauseLine& line, Nanos unsure);

/// Shares of the blocked time. A thread that is set aside as idle adds only its waits without a stack, as
/// those may be why it looks idle.
class Estimates {
 public:
  explicit Estimates(const WhyResult& result);

  /// Of estimated stacks and causes.
  std::vector<Warning> doubts() const;
  std::vector<Warning> missing_stacks() const;
  /// All of that, as sentences for the screen.
  std::vector<std::string> footer() const;

 private:
  Nanos blocked_;
  Nanos stacks_;
  Nanos causes_;
  Nanos no_stack_;
};

}  // namespace tsuite::why
