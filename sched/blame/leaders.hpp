// Which process each thread belongs to.
#pragma once

#include "common/timeline/timeline.hpp"

namespace tsuite::sched {

/// The thread that stands for each thread's process: its leader, or else the first that the trace showed.
/// A reused pid is another process, and a thread whose pid is not known is a process of its own.
class Leaders {
 public:
  explicit Leaders(const Timeline& timeline);
  const Thread& of(const Thread& thread) const;

 private:
  PerThread<const Thread*> leaders_;
};

}  // namespace tsuite::sched
