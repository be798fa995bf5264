// Runs an analysis that knows nothing of periods over a timeline that has them.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "common/base/hash_map.hpp"
#include "common/recording/standing_facts.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite {

/// Passes all that it hears to the analysis of the present period. Each new one is first told what still
/// holds, so it sees what it would have in a trace of that period alone.
class PeriodicObserver : public Observer {
 public:
  void on_run(const Run& run) override { current_->on_run(run); }
  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override { current_->on_gap(gap); }
  void on_handover(const Handover& handover) override { current_->on_handover(handover); }
  void on_wakeup(Nanos time, const Thread& wakee, const Waker& waker) override {
    current_->on_wakeup(time, wakee, waker);
  }
  void on_migrate(Nanos time, const Thread& thread, Cpu from, Cpu to) override {
    current_->on_migrate(time, thread, from, to);
  }
  void on_event(const Event& event, const Thread* thread) override;
  void on_window_end(Span window) override;
  Dead dead_threads() const override { return current_->dead_threads(); }
  void spare(std::vector<const Thread*>& threads) const override { current_->spare(threads); }
  void on_fold(const Folding& folding) override { current_->on_fold(folding); }

 protected:
  explicit PeriodicObserver(const Timeline& timeline) : timeline_(timeline), facts_(timeline) {}

  void begin_period();

 private:
  virtual Observer& make_analysis() = 0;
  virtual void conclude(Span window) = 0;

  const Timeline& timeline_;
  Observer* current_ = nullptr;
  recording::StandingFacts facts_;
  HashMap<std::uint32_t, Event> devices_;
  HashMap<Tid, Event> lock_owners_;  // of the waits that are still open, by waiter
  bool concluded_ = false;
};

/// An `Analysis` is made afresh for each period, so it holds no dead thread, and its memory starts again.
template <typename Analysis>
class Periodic final : public PeriodicObserver {
 public:
  using Make = std::function<std::unique_ptr<Analysis>()>;
  /// Takes the result of a period that has ended.
  using Conclude = std::function<void(Analysis&, Span window)>;

  Periodic(const Timeline& timeline, Make make, Conclude take)
      : PeriodicObserver(timeline), make_(std::move(make)), take_(std::move(take)) {
    begin_period();
  }

 private:
  Observer& make_analysis() override {
    analysis_.reset();
    analysis_ = make_();
    return *analysis_;
  }
  void conclude(Span window) override { take_(*analysis_, window); }

  Make make_;
  Conclude take_;
  std::unique_ptr<Analysis> analysis_;
};

}  // namespace tsuite
