#include "common/timeline/stack_pools.hpp"

#include "common/event/thread_pools.hpp"

namespace tsuite {
namespace {

constexpr std::size_t most_handfuls = 16'000;
constexpr Nanos gathering_time = 500_ms;
/// A thread's own samples outlast the usual gap between two glimpses.
constexpr Nanos lately = 5_s;
constexpr Nanos oldest_of_a_pool = 120_s;

std::uint64_t identity_of(const Thread& thread) {
  return std::uint64_t{thread.index} << 32U | static_cast<std::uint32_t>(thread.tid);
}

std::uint64_t key_of(std::uint64_t owner, WaitClass like, int step = 0) {
  return hash_of(owner,
                 (like.length + step) * static_cast<int>(WaitClass::kinds) + static_cast<int>(like.kind));
}

}  // namespace

void StackPools::Handful::add(StackSample sample, Nanos time) {
  if (seen_ == 0 || time - since_ > gathering_time) {
    since_ = time;
    seen_ = 0;
  }
  const std::size_t slot = seen_ < samples_.size() ? seen_ : hash_of(time.count()) % (seen_ + 1);
  if (slot < samples_.size()) samples_[slot] = sample;
  ++seen_;
}

[[gnu::noinline]] void StackPools::complete(Wait& wait, const TakenWait& taken) {
  if (wait.stack != StackId::none && catalog_.call(wait.call).address != 0) match_by_futex(wait, taken);
  if (taken.whole >= (wait.open_end ? too_long_if_open : too_long)) return;
  const WaitClass like(wait, taken);
  if (wait.stack == StackId::none) {
    if (!lend(wait, like, of_threads_, identity_of(*wait.thread), lately))
      lend(wait, like, of_pools_, pool_of(*wait.thread), oldest_of_a_pool);
  } else if (taken.at_switch && !wait.open_end) {
    // Only a fair sample may stand for the rest, and later readings favour the rare long wait.
    learn(wait, like, taken.rationed);
  }
}

void StackPools::learn(const Wait& wait, WaitClass like, bool for_pool) {
  const Nanos now = wait.whole().end;
  if (of_threads_.size() >= most_handfuls) {
    erase_where(of_threads_,
                [&](std::uint64_t /*key*/, const Handful& own) { return now - own.since() > lately; });
    if (of_threads_.size() > most_handfuls / 2) of_threads_.clear();
  }
  of_threads_[key_of(identity_of(*wait.thread), like)].add({wait.stack, wait.call}, now);
  if (for_pool)
    bounded_entry(of_pools_, key_of(pool_of(*wait.thread), like), most_handfuls)
        .add({wait.stack, wait.call}, now);
}

bool StackPools::lend(Wait& wait, WaitClass like, Handfuls& from, std::uint64_t owner, Nanos oldest) {
  for (const int step : WaitClass::near_steps) {
    const auto found = from.find(key_of(owner, like, step));
    if (found == from.end() || wait.blocked.begin - found->second.since() > oldest) continue;
    found.value().next().lend_to(wait);
    return true;
  }
  return false;
}

// A reading from outside may have one user frame, and only the callers tell what a futex is for.
void StackPools::match_by_futex(Wait& wait, const TakenWait& taken) {
  if (taken.at_switch) {
    bounded_entry(of_futexes_, wait.call, most_handfuls) = wait.stack;
  } else if (taken.rationed && catalog_.count_user_frames(catalog_.stack(wait.stack).frames) <= 1) {
    if (const auto found = of_futexes_.find(wait.call); found != of_futexes_.end())
      StackSample{found->second, wait.call}.lend_to(wait);
  }
}

[[gnu::noinline]] void StackPools::complete_waker(Wait& wait, Nanos whole) {
  if (whole >= too_long) return;
  of_wakers_.complete(wait, wait.waker.thread != nullptr ? pool_of(*wait.waker.thread) : 0);
}

std::uint64_t StackPools::pool_of(const Thread& thread) {
  const auto [stem, added] = stems_.try_emplace(thread.comm);
  if (added) stem.value() = hash_text(name_stem(catalog_.name(thread.comm)));
  return stem->second + raw(thread.cgroup);
}

}  // namespace tsuite
