// The lock report's analysis: the kernel's locks and programs' locks, in one ranking.
#pragma once

#include "lock/kernel_waits.hpp"
#include "lock/report/result.hpp"
#include "lock/report/totals.hpp"
#include "lock/task_locks.hpp"
#include "lock/user_waits.hpp"

namespace tsuite::lock {

class LockAnalysis : public Observer {
 public:
  LockAnalysis(const Timeline& timeline, Settings settings);

  void on_event(const Event& event, const Thread* thread) override;
  void on_wait(const Wait& wait) override;

  /// Once the timeline has finished. Throws Error if the trace can show no kind of lock.
  LockResult result();

  Dead dead_threads() const override { return Dead::folded; }
  void on_fold(const Folding& folding) override;

 private:
  std::vector<Warning> doubts(const LockResult& result) const;

  const Timeline& timeline_;
  WaitClassifier classifier_;
  LockTotals totals_;
  KernelWaits kernel_;
  UserWaits user_;
  TaskLocks tasks_{timeline_, totals_};
};

}  // namespace tsuite::lock
