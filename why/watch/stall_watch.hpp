// Looks out for the stalls that make the flight recorder save.
#pragma once

#include <optional>
#include <string>

#include "common/timeline/timeline.hpp"
#include "why/analysis/wait_reader.hpp"

namespace tsuite::why {

class StallWatch final : public Observer {
 public:
  struct Thresholds {
    std::optional<Nanos> delay;    // on the run queue
    std::optional<Nanos> hold_up;  // of any kind, as `why` has it
    Nanos patience;
  };
  struct Stall {
    Tid tid = Tid::none;
    Span span;
    std::string description;
    ThreadName thread;
    NameId cgroup = NameId::none;
    bool ended = false;

    /// The event that tells a recording of it.
    Event marker(const TraceInfo& info) const;
  };

  /// A stall counts once it passes its threshold and ends; one that goes on counts at `patience` too.
  StallWatch(const Timeline& timeline, const Thresholds& thresholds);

  bool has_stall() const { return worst_.has_value(); }
  /// The longest stall since the last call. There must be one.
  Stall take_stall();

  void on_wait(const Wait& piece) override;
  void on_gap(const Gap& gap) override { open_[*gap.thread] = {}; }
  void on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) override;
  void on_event(const Event& event, const Thread* thread) override;
  void on_window_end(Span window) override;
  void on_retire(const Thread& thread) override;
  Dead dead_threads() const override { return Dead::forgotten; }
  void on_fold(const Folding& folding) override;

 private:
  /// The part of a wait that lay in earlier periods.
  struct OpenWait {
    Span blocked;
    Span queued;
    std::optional<Nanos> judged_until;
    bool counted = false;
  };

  bool passes(Span span, std::optional<Nanos> threshold, bool ended) const;
  std::optional<PlaceId> judge(const Wait& wait, OpenWait& open);
  void note(const Wait& wait, Span span, const Place* place);

  const Timeline& timeline_;
  Thresholds thresholds_;
  std::optional<WaitReader> reader_;
  std::size_t retired_ = 0;  // since the reader was made
  PerThread<OpenWait> open_;
  std::optional<Stall> worst_;
};

}  // namespace tsuite::why
