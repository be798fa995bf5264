// Adds up a trace's losses and doubts, and words them.
#pragma once

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"
#include "common/event/summary.hpp"

namespace tsuite {

class DoubtLedger {
 public:
  void add(const Lost& lost);
  void add(const Doubt& doubt, const Catalog& catalog);
  /// Sets the summary's loss figures, and adds the warnings. The remedy for losses depends on the recorder.
  void write_to(TraceSummary& summary, const TraceInfo& info) const;

 private:
  std::uint64_t lost_ = 0;
  bool lost_uncounted_ = false;
  std::vector<Warning> warnings_;
};

}  // namespace tsuite
