#include "common/capture/stream/owner_watch.hpp"

#include <algorithm>

#include "common/symbols/locks/lock_words.hpp"
#include "common/symbols/locks/owner_reader.hpp"
#include "common/symbols/runtimes/runtime.hpp"

namespace tsuite {
namespace {

/// A lock can change hands while one waiter sleeps on, so it is read again, ever more seldom.
constexpr Nanos first_interval = 20_ms;
constexpr Nanos longest_interval = 1_s;
/// A lock has no owner for a moment as it changes hands. After this many tries it is taken to record none.
constexpr int most_misses = 3;
/// Reading must not hold up the stream, and takes about a fiftieth of a CPU at most.
constexpr Nanos round_allowance = 3_ms;
constexpr Nanos edge_allowance = 250_ms;
constexpr std::int64_t cost_factor = 50;

}  // namespace

struct OwnerWatch::Round {
  Nanos now;
  OwnerReader reader;
  HashMap<LocalTid, bool> seen;
};

OwnerWatch::OwnerWatch(CaptureState& state)
    : state_(state), enabled_(state.plan.features.has(Feature::lock_owners)) {
  if (!enabled_) return;
  futex_ = state.catalog.intern("futex");
  flock_ = state.catalog.intern("flock");
  fcntl_ = state.catalog.intern("fcntl");
}

Runtime* OwnerWatch::runtime_of(LocalTid tid) const {
  const KnownThreads::Member* member = state_.known.find(tid);
  return member == nullptr ? nullptr : state_.symbolizer.runtime_of(member->pid);
}

std::optional<ThreadIds> OwnerWatch::owner_of(ThreadIds waiter, const SyscallState& call,
                                              Round& round) const {
  Runtime* runtime = state_.symbolizer.runtime_of(waiter.pid);
  if (const auto owner = runtime == nullptr ? std::nullopt : runtime->lock_owner(waiter.tid, call))
    return ThreadIds{waiter.pid, *owner};
  return round.reader.owner(waiter, call);
}

void OwnerWatch::watch(LocalTid tid, CallId call, Nanos since) {
  if (!enabled_ || tid == LocalTid::none) return;
  const Call& made = state_.catalog.call(call);
  const bool on_lock = made.syscall == futex_
                           ? FutexWait{made.address, made.operation, made.expected}.may_have_owner() ||
                                 runtime_of(tid) != nullptr
                           : made.syscall == flock_ || made.syscall == fcntl_;
  if (on_lock && state_.follows_thread(tid)) watched_[tid] = {since + first_interval, first_interval};
}

void OwnerWatch::read_due(Nanos now) {
  const Nanos began = state_.kernel.now();
  if (watched_.empty() || began < next_round_) return;
  read_round(now, false, round_allowance);
  next_round_ = began + std::min((state_.kernel.now() - began) * cost_factor, longest_interval);
}

void OwnerWatch::read_all() { read_round(state_.kernel.now(), true, edge_allowance); }

void OwnerWatch::read_round(Nanos now, bool all, Nanos allowance) {
  const Nanos deadline = state_.kernel.now() + allowance;
  std::vector<std::pair<Nanos, LocalTid>> turns;
  for (const auto& [tid, watched] : watched_) {
    if (all || watched.due <= now) turns.emplace_back(watched.due, tid);
  }
  std::ranges::sort(turns);
  Round round{now};
  for (const auto& [due, tid] : turns) {
    read_chain(tid, round);
    if (state_.kernel.now() > deadline) return;
  }
}

// The owner's own wait is read too, target or not, so that all of a cycle is seen at one time.
void OwnerWatch::read_chain(LocalTid tid, Round& round) {
  const KnownThreads::Member* member = state_.known.find(tid);
  if (member == nullptr) {
    watched_.erase(tid);
    return;
  }
  for (std::optional next = ThreadIds{member->pid, tid};
       next && round.seen.emplace(next->tid, true).second;) {
    const ThreadIds waiter = *next;
    const Nanos since = state_.kernel.now();
    const std::optional<Sleeper> sleeper = Sleeper::find(waiter.pid, waiter.tid);
    next = sleeper ? owner_of(waiter, sleeper->state(), round) : std::nullopt;
    const auto watched = watched_.find(waiter.tid);
    // An event without an owner takes back the one before.
    const bool news = next || (watched != watched_.end() && watched->second.has_owner);
    if (news && sleeper && sleeper->still_asleep()) {
      state_.merger.add({.time = state_.kernel.now(),
                         .tid = state_.known.stream_id(waiter.tid),
                         .payload = LockOwner{since, next ? state_.known.stream_id(next->tid) : Tid::none}});
    }
    reschedule(waiter.tid, round.now, next.has_value());
  }
}

void OwnerWatch::reschedule(LocalTid tid, Nanos now, bool has_owner) {
  const auto found = watched_.find(tid);
  if (found == watched_.end()) return;
  Watched& watched = found.value();
  watched.has_owner = has_owner;
  // Readings out of turn must not use up its tries.
  if (watched.due > now) return;
  watched.misses = has_owner ? 0 : watched.misses + 1;
  watched.interval = std::min(watched.interval * 2, longest_interval);
  watched.due = now + watched.interval;
  if (watched.misses == most_misses) watched_.erase(found);
}

}  // namespace tsuite
