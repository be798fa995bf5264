// `why`: all of each thread's time, and the chains of wakers behind its waits.
#pragma once

#include <memory>
#include <optional>

#include "common/timeline/timeline.hpp"
#include "sched/blame/blame.hpp"
#include "why/analysis/chains.hpp"
#include "why/analysis/disk_waits.hpp"
#include "why/analysis/result.hpp"

namespace tsuite::why {

struct Settings {
  bool stalls = false;  // keep the chain of each thread's longest wait apart
  std::size_t most_causes = 400'000;
};

class WhyAnalysis : public Observer {
 public:
  explicit WhyAnalysis(const Timeline& timeline, const Settings& settings = {});

  void on_run(const Run& run) override;
  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override;
  void on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) override;
  void on_event(const Event& event, const Thread* thread) override;

  /// `blame` must have observed the same timeline.
  WhyResult result(const sched::Blame& blame) const;
  /// How many records of history and of causes it holds.
  std::size_t size() const;

 private:
  friend class ResultBuilder;

  struct LongestWait {
    Stall stall;
    CauseTree tree;
  };
  struct Totals {
    ThreadTimes times;  // only its times
    std::unique_ptr<LongestWait> longest;
  };

  void add_times(const Wait& wait, PlaceId place, Link waker);
  void keep_if_longest(const Wait& wait, PlaceId place, Link waker);

  const Timeline& timeline_;
  Settings settings_;
  Places places_;
  DiskWaits disks_;
  PerThread<Totals> totals_;
  PerThread<History> histories_;
  CauseTree tree_;
  ChainWalker walker_;
};

}  // namespace tsuite::why
