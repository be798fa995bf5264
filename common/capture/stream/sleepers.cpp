#include "common/capture/stream/sleepers.hpp"

namespace tsuite {
namespace {

/// The stream runs some 25 ms behind, so a wait of 50 ms is still there to be read.
constexpr Nanos long_wait = 10_ms;
/// Reading must not hold up the stream, even when a whole pool falls asleep at once.
constexpr Nanos reading_time = 3_ms;

}  // namespace

Sleepers::Sleepers(StreamParts& parts) : parts_(parts) {}

void Sleepers::read(LocalTid pid, LocalTid tid) {
  const bool in_target = parts_.target.everything() || parts_.roster.is_target(tid);
  if (!in_target && !parts_.plan.features.has(Feature::bystander_stacks)) return;
  if (pid == parts_.launching) return;
  const Nanos since = monotonic_now();
  const auto resolved = parts_.symbolizer.read_sleeper(pid, tid, in_target && parts_.plan.user_memory);
  if (!resolved) return;
  parts_.merger.add({.time = monotonic_now(),
                     .tid = parts_.roster.stream_id(tid),
                     .stack = resolved->stack,
                     .call = resolved->call,
                     .payload = SleeperStack{since}});
}

void Sleepers::read_all(const std::vector<ProcThread>& threads) {
  if (!parts_.plan.features.has(Feature::switch_stacks)) return;
  for (const ProcThread& thread : threads) read(thread.pid, thread.tid);
}

void Sleepers::follow(std::span<const Event> events, Nanos now) {
  if (!parts_.plan.features.has(Feature::switch_stacks)) return;
  const bool everybody = parts_.plan.features.has(Feature::bystander_stacks);
  const auto leave = [&](const Event& event, TaskState state) {
    if (event.stack != StackId::none || is_runnable(state) || is_final(state)) return;
    if (everybody || parts_.roster.is_target(parts_.roster.local_id(event.tid)))
      asleep_since_[event.tid] = event.time;
  };
  for (const Event& event : events) {
    if (const auto* change = event.as<Switch>()) {
      leave(event, change->prev_state);
      asleep_since_.erase(change->next);
    } else if (const auto* half = event.as<HalfSwitch>()) {
      asleep_since_.erase(event.tid);
      if (!half->in) leave(event, half->state);
    }
  }
  const Nanos deadline = monotonic_now() + reading_time;
  for (auto entry = asleep_since_.begin(); entry != asleep_since_.end();) {
    if (now - entry->second < long_wait) {
      ++entry;
      continue;
    }
    if (monotonic_now() > deadline) return;
    const LocalTid tid = parts_.roster.local_id(entry->first);
    if (const Roster::Member* member = parts_.roster.find(tid)) read(member->pid, tid);
    entry = asleep_since_.erase(entry);
  }
}

}  // namespace tsuite
