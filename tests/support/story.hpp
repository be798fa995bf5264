// A small trace, told step by step. Times are in microseconds, and thread 0 is the idle task.
#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/timeline/timeline.hpp"

namespace tsuite::test {

///   Story story;
///   story.thread(7, "worker").begin(0).wake(5, 0, 7).run(8, 0, 7).run(20, 0, 0).end(30);
///   MyAnalysis analysis(story.timeline());
///   story.play({&analysis});
class Story {
 public:
  Story();

  /// Names a thread. It leads its own process unless `pid` is given.
  Story& thread(int tid, std::string_view comm, int pid = 0, std::string_view cgroup = "/");
  /// The window's edges. Without them it spans the events.
  Story& begin(std::int64_t us);
  Story& end(std::int64_t us);
  /// `next` takes the CPU from whichever thread the story last put there, which leaves in `state`.
  Story& run(std::int64_t us, Cpu cpu, int next, TaskState state = TaskState::sleeping);
  /// The thread on `cpu` wakes `wakee`, for the CPU `target`, or else for `cpu`.
  Story& wake(std::int64_t us, Cpu cpu, int wakee, Cpu target = no_cpu);
  /// Any other event, by the thread on `cpu`.
  Story& add(std::int64_t us, Cpu cpu, const Payload& payload);
  /// Puts a thread on a CPU without an event.
  Story& place(Cpu cpu, int tid);

  // These change the event that was added last.
  /// Root first, as in a folded line: "main;read;ksys_read_[k]".
  Story& with_stack(std::string_view folded);
  Story& with_call(const Call& call);
  Story& in_interrupt();
  Event& last() { return events.back(); }

  StackId stack(std::string_view folded);
  /// Made on first use, with `scope`.
  Timeline& timeline();
  /// Feeds the events, in time order, and finishes the timeline.
  void play(std::initializer_list<Observer*> observers);

  Catalog catalog;
  TraceInfo info;
  Scope scope;
  std::vector<Event> events;

 private:
  NameId comm_of(int tid);

  std::map<int, NameId> comms_;
  std::map<Cpu, int> on_cpu_;
  std::unique_ptr<Timeline> timeline_;
};

}  // namespace tsuite::test
