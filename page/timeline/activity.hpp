// What each thread and CPU did, in bounded memory: all of the window coarsely, and the stalls in full.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "common/timeline/timeline.hpp"
#include "sched/map/lanes.hpp"

namespace tsuite::page {

inline constexpr std::uint32_t no_thread = UINT32_MAX;

/// A stretch in which a thread, or an idle CPU, was in one state.
struct Piece {
  /// The page's scripts know these numbers.
  enum class State : std::uint8_t { running, runnable, blocked, unknown, mixed, idle };
  Span span;
  std::uint32_t thread = no_thread;  // its index
  std::uint32_t waker = no_thread;
  StackId stack = StackId::none;
  StackId waker_stack = StackId::none;
  CallId call = CallId::none;
  Cpu cpu = no_cpu;
  State state = State::unknown;
  TaskState left_as = TaskState::blocked;
  bool by_interrupt = false;
  bool estimated = false;
  bool of_cpu = false;  // it is also a stretch of its CPU
};

/// A piece, or several that have merged into a mixed one.
struct Slice : Piece {
  Nanos running;
  Nanos runnable;
  Nanos blocked;

  void absorb(const Slice& next);
};

class ActivityLog : public Observer {
 public:
  /// `report` spares the threads behind its stalls. `stalls` gives those so far, and without it they are the
  /// target's longest delays.
  ActivityLog(const Timeline& timeline, const Observer& report,
              std::function<std::vector<Span>()> stalls = {});

  void on_run(const Run& run) override;
  void on_wait(const Wait& wait) override;
  void on_gap(const Gap& gap) override;
  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

  /// The threads that deserve a lane, the most deserving first.
  std::vector<const Thread*> ranked_threads(std::size_t most) const;
  /// Every piece near these stalls, each once and in order.
  std::vector<Piece> detail(const std::vector<Span>& stalls) const;
  const sched::Lanes<Slice>& threads() const { return threads_; }
  const sched::Lanes<sched::CpuStretch>& cpus() const { return cpus_; }

 private:
  struct Excerpt {
    Span stall;
    std::vector<Piece> pieces;
  };
  struct Totals {
    Nanos busy;
    Nanos waited_for;  // by the target
  };

  void add(const Piece& piece);
  void note_delay(Span delay);
  void keep_excerpts();
  std::vector<const Thread*> involved() const;
  std::vector<Piece> excerpt(Span stall) const;

  const Timeline& timeline_;
  const Observer& report_;
  std::function<std::vector<Span>()> stalls_;
  sched::Lanes<Slice> threads_;
  sched::Lanes<sched::CpuStretch> cpus_;
  PerThread<Totals> totals_;
  std::deque<std::vector<Piece>> recent_;  // in blocks, the oldest first
  std::vector<Excerpt> excerpts_;
  std::vector<Span> delays_;  // longest first
};

}  // namespace tsuite::page
