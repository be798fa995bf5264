// The analysis of `why`, for each period.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "session/periodic.hpp"
#include "why/analysis/analysis.hpp"

namespace tsuite::monitor {

class WhyPeriods {
 public:
  using Take = std::function<void(why::WhyResult, const sched::Blame&)>;

  /// It adds itself to the timeline.
  WhyPeriods(Timeline& timeline, const why::Settings& settings, Take take)
      : blame_(timeline),
        periods_(
            timeline,
            [this, &timeline, settings] {
              auto analysis = std::make_unique<why::WhyAnalysis>(timeline, blame_, settings);
              if (sockets_) analysis->follow(std::move(*sockets_));
              return analysis;
            },
            [this, give = std::move(take)](why::WhyAnalysis& analysis, Span /*window*/) {
              give(analysis.result(), blame_);
              blame_.clear();
              sockets_.emplace(analysis.take_sockets());
            }) {
    timeline.add(blame_);
    timeline.add(periods_);
  }

  void ignore_other_cpus() { blame_.ignore_other_cpus(); }

 private:
  sched::Blame blame_;                   // It lasts, as a quota's readings explain the time before them.
  std::optional<why::Sockets> sockets_;  // of the period that has just ended
  Periodic<why::WhyAnalysis> periods_;
};

}  // namespace tsuite::monitor
