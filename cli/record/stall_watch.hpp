// Looks out for the run-queue delays that make the flight recorder save.
#pragma once

#include <optional>
#include <string>

#include "common/timeline/timeline.hpp"

namespace tsuite::cli {

class StallWatch final : public Observer {
 public:
  /// A delay counts once it passes `over` and ends; one that goes on counts at `patience` too.
  StallWatch(const Timeline& timeline, Nanos over, Nanos patience)
      : timeline_(timeline), over_(over), patience_(patience) {}

  bool has_stall() const { return worst_.has_value(); }
  /// Describes the longest stall since the last call. There must be one.
  std::string take_stall();

  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override { open_[*gap.thread] = {}; }
  void on_retire(const Thread& thread) override { open_[thread] = {}; }

 private:
  struct Stall {
    ThreadName thread;
    Span delay;
    bool ended = false;
  };
  /// The part of a delay that lay in earlier periods.
  struct OpenDelay {
    Span so_far;
    bool counted = false;
  };

  const Timeline& timeline_;
  Nanos over_;
  Nanos patience_;
  PerThread<OpenDelay> open_;
  std::optional<Stall> worst_;
};

}  // namespace tsuite::cli
