// `why`: all of each thread's time, and the chains of wakers behind its waits.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "common/timeline/lock_owners.hpp"
#include "common/timeline/retried_waits.hpp"
#include "common/timeline/timeline.hpp"
#include "sched/blame/blame.hpp"
#include "sched/blame/delay_sums.hpp"
#include "why/analysis/chains.hpp"
#include "why/analysis/disk_waits.hpp"
#include "why/analysis/gil_waits.hpp"
#include "why/analysis/limits.hpp"
#include "why/analysis/loop_turns.hpp"
#include "why/analysis/pauses.hpp"
#include "why/analysis/result.hpp"
#include "why/analysis/wait_reader.hpp"

namespace tsuite::why {

struct Settings {
  bool stalls = false;  // keep the chain of each thread's longest wait apart
  std::size_t most_causes = 400'000;
  bool short_stalls = true;  // without them the stalls are only those that can make a finding
  bool idle_causes = true;   // without them the result has the chains of hold-ups alone
  ChainWalker::Effort effort;
};

class WhyAnalysis : public Observer {
 public:
  /// `blame` must observe the same timeline, and come before this among its observers.
  WhyAnalysis(const Timeline& timeline, sched::Blame& blame, const Settings& settings = {});

  void on_run(const Run& run) override;
  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override;
  void on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) override;
  void on_event(const Event& event, const Thread* thread) override;
  void on_window_end(Span window) override;
  Dead dead_threads() const override { return Dead::folded; }
  void spare(std::vector<const Thread*>& threads) const override;
  void on_fold(const Folding& folding) override;

  WhyResult result() const;
  /// What it has learnt of sockets, for the analysis of the next period to follow. Call it last.
  Sockets take_sockets() { return std::move(reader_.sockets); }
  void follow(Sockets earlier) { reader_.sockets.follow(std::move(earlier)); }
  /// The waits that may yet be among the stalls of the result.
  std::vector<Span> stall_spans() const;
  /// How many records of history and of causes it holds.
  std::size_t size() const;

 private:
  friend class ResultBuilder;

  /// One wait, with a chain of its own.
  struct KeptWait {
    const Thread* thread;
    Stall stall;
    CauseTree tree;
    std::shared_ptr<sched::DelaySums> delay;
    std::uint64_t group = 0;  // the same for stalls of one process in one piece of code
  };
  struct Totals {
    ThreadTimes times;  // only its times
    std::unique_ptr<KeptWait> longest;
  };
  struct HeldWait {
    Wait wait;
    PlaceId place;
    const Thread* holder;
  };

  std::optional<Wait> join_retries(const Wait& wait, PlaceId place, Link waker);
  void add_timed_out(const Wait& wait);
  void add_times(const Wait& wait, PlaceId place, Link waker);
  void add_gil_wait(const GilWaits::Whole& whole);
  void add_ended_gil_wait(const GilWaits::Whole& whole);
  void keep_if_long(const Wait& wait, PlaceId place, Link waker);
  bool may_be_stall(const Wait& wait, Span part) const;
  bool caused_save(const Thread& thread, Span span) const;
  bool make_room(Nanos length, std::uint64_t group);
  void keep_if_stall(const Wait& wait, PlaceId place, Link waker);
  std::unique_ptr<KeptWait> keep(const Wait& wait, PlaceId place, Link waker);

  const Timeline& timeline_;
  const sched::Blame& blame_;
  Settings settings_;
  WaitReader reader_;
  Limits limits_;
  RunningTime running_;
  LockOwners owners_;
  RetriedWaits retries_;
  Pauses pauses_{timeline_};
  LoopTurns loops_{timeline_, reader_.places};
  tasks::TaskWaits tasks_{timeline_};
  PerThread<Totals> totals_;
  PerThread<History> histories_;
  GilWaits gil_{reader_.places, histories_};
  CauseTree tree_;
  ChainWalker walker_;
  std::vector<HeldWait> open_waits_;
  std::vector<std::unique_ptr<KeptWait>> stalls_;  // longest first
  std::shared_ptr<sched::DelaySums> next_delay_;   // of the wait that `blame_` has just seen
  std::pair<const Thread*, Span> saved_for_;
};

}  // namespace tsuite::why
