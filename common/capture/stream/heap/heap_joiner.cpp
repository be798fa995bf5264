#include "common/capture/stream/heap/heap_joiner.hpp"

#include <algorithm>
#include <utility>

namespace tsuite {
namespace {

/// A reading this near to a sample is taken to be of the same work.
constexpr Nanos nearby = 250_us;
/// A thread whose samples have had no such reading for this long makes do with any in which it was running.
constexpr Nanos longest_unpaired = 50_ms;
/// Exits can be lost, and a reading can follow one.
constexpr Nanos longest_unread = 60_s;
constexpr std::size_t most_examples = 50'000;

std::uint64_t running_key(LocalTid who, std::uint64_t callee, std::size_t loops) {
  return hash_of(who, callee, loops);
}

}  // namespace

void HeapJoiner::add(LocalTid pid, HeapReading reading) {
  std::unique_ptr<Thread>& thread = threads_[reading.tid];
  if (!thread) thread = std::make_unique<Thread>(Thread{.tid = reading.tid});
  thread->pid = pid;
  thread->ahead.push_back(std::move(reading));
}

/// A thread that has not been read yet is taken on if its stack is an interpreter's.
HeapJoiner::Thread* HeapJoiner::find(Tid id, StackId stack) {
  const LocalTid tid = id <= Tid::idle ? LocalTid::none : local_ids_(id);
  if (const auto known = threads_.find(tid); known != threads_.end()) return known->second.get();
  if (tid == LocalTid::none || stack == StackId::none || splicer_.shape_of(stack).loops == 0) return nullptr;
  return (threads_[tid] = std::make_unique<Thread>(Thread{.pid = tid, .tid = tid})).get();
}

void HeapJoiner::catch_up(Thread& thread, Nanos time) {
  for (; !thread.ahead.empty() && thread.ahead.front().span.end <= time; thread.ahead.pop_front()) {
    thread.last = std::move(thread.ahead.front());
    const HeapReading& reading = thread.last;
    if (thread.absence && !thread.absence->caught && reading.span.begin >= thread.absence->since)
      thread.absence->caught = reading.frames;
    if (reading.interpreting && reading.span.end - thread.paired > longest_unpaired)
      learn_running(thread, 0, reading.frames);
  }
}

void HeapJoiner::leave(const Event& event, TaskState state) {
  Thread* thread = find(event.tid, event.stack);
  if (thread == nullptr) return;
  if (is_final(state)) {
    threads_.erase(LocalTid(thread->tid));
    return;
  }
  thread->absence.reset();
  catch_up(*thread, event.time);
  thread->absence = {event.tid, event.time, event.stack, event.call, is_runnable(state)};
}

// It takes the stack on the same terms as the timeline does.
void HeapJoiner::on_sleeper(const Event& event, const SleeperStack& reading) {
  Thread* thread = find(event.tid, event.stack);
  if (thread == nullptr || thread->arrived > reading.since) return;
  if (!thread->absence) thread->absence = {event.tid, reading.since};
  Absence& absence = *thread->absence;
  if (absence.since > reading.since) return;
  if (absence.native != StackId::none && (!absence.borrowed || reading.borrowed)) return;
  absence.native = event.stack;
  absence.call = event.call;
  absence.borrowed = reading.borrowed;
  absence.told = StackId::none;
}

void HeapJoiner::correct(const Absence& absence, Nanos time, StackId stack, bool borrowed) {
  if (stack == StackId::none || stack == absence.native) return;
  joined_.push_back({.time = time,
                     .tid = absence.id,
                     .stack = stack,
                     .call = absence.call,
                     .payload = SleeperStack{time, borrowed}});
}

/// The exact one, or else an estimate; `none` if there is neither.
StackId HeapJoiner::stack_of_absence(const Thread& thread, Nanos now) {
  const Absence& absence = *thread.absence;
  if (absence.native == StackId::none || absence.told != StackId::none) return absence.told;
  if (absence.caught)
    return splicer_.splice(absence.native, *absence.caught, {.running = absence.preempted, .exact = true});
  if (absence.preempted) {
    if (const HeapFrames* frames = guess_running(thread, absence.native))
      return splicer_.splice(absence.native, *frames, {.running = true});
  } else {
    const StackId like =
        like_waits_.estimate({thread.pid, thread.tid, absence.native, absence.call, now - absence.since});
    // Without its innermost frames, a wait on a queue would pass for one on a lock.
    const LockWait* futex = classifier_.classify(absence.native, absence.call, TaskState::sleeping).futex();
    if (like != StackId::none || (futex != nullptr && futex->kind != LockKind::gil)) return like;
  }
  return splicer_.splice(absence.native, lasting_frames(thread), {.running = absence.preempted});
}

/// Those that it had at the readings both before and after the present.
HeapFrames HeapJoiner::lasting_frames(const Thread& thread) {
  if (!thread.last.frames || thread.ahead.empty()) return {};
  return splicer_.shared_by(*thread.last.frames, *thread.ahead.front().frames);
}

void HeapJoiner::tell_if_caught(Thread& thread, Nanos time) {
  catch_up(thread, time);
  if (!thread.absence || !thread.absence->caught || thread.absence->told != StackId::none) return;
  Absence& absence = *thread.absence;
  absence.told = stack_of_absence(thread, time);
  correct(absence, time, absence.told, absence.borrowed);
}

void HeapJoiner::arrive(Tid id, Nanos time) {
  Thread* thread = find(id);
  if (thread == nullptr) return;
  thread->arrived = time;
  tell_if_caught(*thread, time);
  if (!thread->absence) return;
  const Absence& absence = *thread->absence;
  if (!absence.caught) {
    correct(absence, time, stack_of_absence(*thread, time), true);
  } else if (!absence.preempted && absence.told != StackId::none) {
    like_waits_.learn({thread->pid, thread->tid, absence.native, absence.call, time - absence.since},
                      absence.told);
  }
  thread->absence.reset();
}

void HeapJoiner::learn_running(const Thread& thread, std::uint64_t callee,
                               const std::shared_ptr<const HeapFrames>& frames) {
  if (examples_.size() > most_examples) examples_.clear();
  examples_[running_key(thread.tid, callee, loops_of(*frames))] = frames;
  examples_[running_key(thread.tid, callee, 0)] = frames;
}

// A thread that was interpreting at its sample, and not at the reading, has gone on to wait since.
void HeapJoiner::pair_with_reading(Thread& thread, const Event& sample) {
  catch_up(thread, sample.time - nearby);
  if (thread.ahead.empty()) return;
  const HeapReading& reading = thread.ahead.front();
  const std::uint64_t callee = splicer_.shape_of(sample.stack).callee;
  if (reading.span.end > sample.time + nearby || (callee == 0 && !reading.interpreting)) return;
  thread.paired = sample.time;
  learn_running(thread, callee, reading.frames);
}

/// The latest frames under which the thread was found at the same kind of work; failing that, at a like kind.
const HeapFrames* HeapJoiner::guess_running(const Thread& thread, StackId native) {
  const Splicer::Shape shape = splicer_.shape_of(native);
  for (const std::uint64_t callee : {shape.callee, shape.in_extension ? shape.callee : 0}) {
    for (const std::size_t loops : {shape.loops, std::size_t{0}}) {
      const auto found = examples_.find(running_key(thread.tid, callee, loops));
      if (found != examples_.end()) return found->second.get();
    }
  }
  return nullptr;
}

/// For a thread that wakes the waiter for a lock: where it was last seen while that waited, or in a like
/// case.
const HeapFrames* HeapJoiner::guess_holder(const Thread& thread, const Event& wakeup) {
  Thread* wakee = find(wakeup.as<Wakeup>()->wakee);
  if (wakee == nullptr || !wakee->absence) return nullptr;
  catch_up(*wakee, wakeup.time);
  const Absence& wait = *wakee->absence;
  const StackId stack = stack_of_absence(*wakee, wakeup.time);
  if (classifier_.classify(stack, wait.call, TaskState::sleeping).activity != Activity::user_lock)
    return nullptr;
  const std::uint64_t key = hash_of(thread.tid, wakeup.stack, wait.call, true);
  if (examples_.size() > most_examples) examples_.clear();
  if (thread.last.frames && thread.last.span.begin >= wait.since) examples_[key] = thread.last.frames;
  const auto found = examples_.find(key);
  return found == examples_.end() ? nullptr : found->second.get();
}

/// For what a running thread did in passing. No reading is of that moment.
void HeapJoiner::complete_passing(Event& event) {
  Thread* thread = event.stack == StackId::none ? nullptr : find(event.tid);
  if (thread == nullptr) return;
  const bool sample = event.as<CpuSample>() != nullptr;
  const HeapFrames* frames = nullptr;
  HeapFrames shared;
  if (sample) {
    pair_with_reading(*thread, event);
    frames = guess_running(*thread, event.stack);
  } else if (event.context == Context::task) {
    catch_up(*thread, event.time);
    if (event.as<Wakeup>() != nullptr) frames = guess_holder(*thread, event);
    if (frames == nullptr) frames = &(shared = lasting_frames(*thread));
  }
  if (frames != nullptr)
    event.stack = splicer_.splice(event.stack, *frames, {.running = sample, .marked = true});
}

void HeapJoiner::apply(Event& event) {
  if (const Switch* change = event.as<Switch>()) {
    arrive(change->next, event.time);
    leave(event, change->prev_state);
  } else if (const HalfSwitch* half = event.as<HalfSwitch>()) {
    half->in ? arrive(event.tid, event.time) : leave(event, half->state);
  } else if (const SleeperStack* reading = event.as<SleeperStack>()) {
    on_sleeper(event, *reading);
  } else if (event.as<LockOwner>() != nullptr) {
    // A reading of a lock's owner goes by the stack that the wait has then.
    if (Thread* thread = find(event.tid)) tell_if_caught(*thread, event.time);
  } else if (event.as<Lost>() != nullptr) {
    for (const auto& [tid, thread] : threads_) {
      tell_if_caught(*thread, event.time);
      thread->absence.reset();
    }
  } else if (is_traced(event)) {
    complete_passing(event);
  }
}

void HeapJoiner::join(std::vector<Event>& events) {
  if (events.empty()) return;
  joined_.clear();
  for (Event& event : events) {
    apply(event);
    joined_.push_back(event);
  }
  const Nanos now = events.back().time;
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    Thread& thread = *entry->second;
    tell_if_caught(thread, now - (thread.absence ? 0_ns : nearby));
    const Nanos known =
        std::max({thread.last.span.end, thread.arrived, thread.absence.value_or(Absence{}).since});
    entry = thread.ahead.empty() && now - known > longest_unread ? threads_.erase(entry) : std::next(entry);
  }
  events.swap(joined_);
}

}  // namespace tsuite
