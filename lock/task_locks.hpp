// The locks that goroutines were found waiting for, as rows beside those of threads.
#pragma once

#include <deque>

#include "lock/contention.hpp"
#include "tasks/task_waits.hpp"

namespace tsuite::lock {

class TaskLocks {
 public:
  TaskLocks(const Timeline& timeline, ContentionSink& sink)
      : catalog_(timeline.catalog()), sink_(sink), waits_(timeline) {}

  void on_event(const Event& event) { waits_.on_event(event); }
  /// Reports the waits for locks, and returns all of the waits.
  tasks::TaskTimes finish();

 private:
  Origin origin_of(const tasks::Waiting& waiting);

  const Catalog& catalog_;
  ContentionSink& sink_;
  tasks::TaskWaits waits_;
  std::deque<Origin> origins_;
  NameNumbers names_;
};

}  // namespace tsuite::lock
