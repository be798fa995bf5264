// Gives the stream's stacks the frames that were read from an interpreter's heap, at other moments.
#pragma once

#include <deque>
#include <functional>

#include "common/capture/stream/heap/like_waits.hpp"
#include "common/capture/stream/heap/splicer.hpp"
#include "common/frames/wait_classifier.hpp"

namespace tsuite {

/// A thread's frames cannot change while it is off the CPU, so a reading that the switches show to lie inside
/// a wait is exact. Any other use of one is marked: a wait's stack as borrowed, and another as inferred.
class HeapJoiner {
 public:
  /// From the id that an event has.
  using LocalIds = std::function<LocalTid(Tid)>;

  HeapJoiner(Catalog& catalog, NameId loop, LocalIds local_ids)
      : splicer_(catalog, loop), classifier_(catalog), local_ids_(std::move(local_ids)) {}

  /// A thread's readings come in order, and as a rule before the events of their time.
  void add(LocalTid pid, HeapReading reading);
  /// Changes the stacks of samples and wakers. Those of waits are corrected by SleeperStack events.
  void join(std::vector<Event>& events);

 private:
  struct Absence {
    Tid id = Tid::none;
    Nanos since;
    StackId native = StackId::none;
    CallId call = CallId::none;
    bool preempted = false;
    bool borrowed = false;  // the native stack is
    std::shared_ptr<const HeapFrames> caught;
    StackId told = StackId::none;  // the two together, once that is in the stream
  };
  struct Thread {
    LocalTid pid = LocalTid::none;
    LocalTid tid = LocalTid::none;
    Nanos arrived;
    std::optional<Absence> absence;
    HeapReading last;               // the latest that the stream has passed
    std::deque<HeapReading> ahead;  // and those that it has not
    Nanos paired;                   // when a reading last came close to a sample
  };

  Thread* find(Tid id, StackId stack = StackId::none);
  void apply(Event& event);
  void catch_up(Thread& thread, Nanos time);
  void leave(const Event& event, TaskState state);
  void arrive(Tid id, Nanos time);
  void on_sleeper(const Event& event, const SleeperStack& reading);
  void tell_if_caught(Thread& thread, Nanos time);
  void correct(const Absence& absence, Nanos time, StackId stack, bool borrowed);
  StackId stack_of_absence(const Thread& thread, Nanos now);

  void learn_running(const Thread& thread, std::uint64_t callee,
                     const std::shared_ptr<const HeapFrames>& frames);
  void pair_with_reading(Thread& thread, const Event& sample);
  HeapFrames lasting_frames(const Thread& thread);
  const HeapFrames* guess_running(const Thread& thread, StackId native);
  const HeapFrames* guess_holder(const Thread& thread, const Event& wakeup);
  void complete_passing(Event& event);

  Splicer splicer_;
  WaitClassifier classifier_;
  LocalIds local_ids_;
  HashMap<LocalTid, std::unique_ptr<Thread>> threads_;
  LikeWaits like_waits_;
  /// The latest frames seen in running threads, and in those that held a lock.
  HashMap<std::uint64_t, std::shared_ptr<const HeapFrames>> examples_;
  std::vector<Event> joined_;
};

}  // namespace tsuite
