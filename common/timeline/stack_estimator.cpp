#include "common/timeline/stack_estimator.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "common/event/thread_pools.hpp"

namespace tsuite {
namespace {

/// A thread with fewer stacks than this is not about to be rationed, and is spared the table.
constexpr std::uint32_t busy_after = 32;
constexpr std::size_t most_alike = 16'384;
constexpr std::size_t most_pools = 4096;
constexpr std::size_t most_wakers = 65'536;
constexpr Nanos seldom = 1_s;

/// A wait for a lock and a wait for a client may be as long as each other, but have different wakers.
std::size_t kind_of(const Wait& wait) {
  if (wait.preempted()) return 0;
  const std::size_t first = wait.state == TaskState::sleeping ? 1 : 4;
  const Thread* waker = wait.waker.thread;
  if (waker == nullptr) return first;
  return first + (waker->pid == wait.thread->pid || waker->comm == wait.thread->comm ? 1 : 2);
}

}  // namespace

[[gnu::noinline]] void StackEstimator::complete(Wait& wait, const Taken& taken) {
  const auto length = static_cast<std::uint64_t>((wait.preempted() ? taken.whole : taken.blocked).count());
  const auto own = static_cast<int>(std::bit_width(length));
  const bool short_enough = taken.whole < too_long;
  const bool pooled = pooled_ && taken.rationed && !wait.open_end && taken.whole < too_long_for_pools;
  if (wait.stack != StackId::none) {
    if (short_enough) learn(wait, taken.rationed, own);
    // Only a fair sample may stand for the rest, and later readings favour the rare long wait.
    if (!pooled || !taken.at_switch) return;
    if (pools_.size() > most_pools) pools_.clear();
    pools_[hash_of(pool_of(*wait.thread), kind_of(wait))][static_cast<std::size_t>(own)] = {wait.stack,
                                                                                            wait.call};
    return;
  }
  Samples& samples = threads_[*wait.thread];
  if (short_enough) samples.seen = busy_after;
  const bool seldom_sampled = wait.whole().begin - samples.latest > seldom;
  if (pooled && seldom_sampled && lend_from_pool(own, wait)) return;
  if (!short_enough || (samples.by_kind && lend((*samples.by_kind)[kind_of(wait)], own, wait))) return;
  if (pooled) lend_from_pool(own, wait);
}

void StackEstimator::learn(Wait& wait, bool rationed, int own) {
  Samples& samples = threads_[*wait.thread];
  if (!samples.by_kind) {
    if (!rationed && ++samples.seen < busy_after) return;
    samples.by_kind = std::make_unique<ByKind>();
  }
  if (wait.estimated || !borrowed_.empty()) choose_among_alike(wait, own);
  (*samples.by_kind)[kind_of(wait)][static_cast<std::size_t>(own)] = {wait.stack, wait.call};
  samples.latest = wait.whole().end;
}

std::uint64_t StackEstimator::pool_of(const Thread& thread) const {
  return hash_of(thread.cgroup, std::hash<std::string_view>()(name_stem(catalog_.name(thread.comm))));
}

bool StackEstimator::lend_from_pool(int own, Wait& wait) const {
  const auto pool = pools_.find(hash_of(pool_of(*wait.thread), kind_of(wait)));
  return pool != pools_.end() && lend(pool->second, own, wait);
}

bool StackEstimator::lend(const ByLength& by_length, int own, Wait& wait) {
  const Sample* sample = nearest(by_length, own);
  if (sample == nullptr) return false;
  wait.stack = sample->stack;
  wait.call = sample->call;
  return wait.estimated = true;
}

const StackEstimator::Sample* StackEstimator::nearest(const ByLength& by_length, int own) {
  for (const int step : {0, -1, 1, -2, 2}) {
    const int index = own + step;
    const auto near = static_cast<std::size_t>(index);
    if (near < classes && by_length[near].stack != StackId::none) return &by_length[near];
  }
  return nullptr;
}

// A fingerprint seldom reaches past a runtime's own frames, so a wait has borrowed the stack of whichever
// site at that depth was unwound last. Its length tells such sites apart better.
void StackEstimator::choose_among_alike(Wait& wait, int own) {
  auto known = borrowed_.find(wait.stack);
  if (known == borrowed_.end() && !wait.estimated) return;
  const std::span<const FrameId> frames = catalog_.stack(wait.stack).frames;
  if (known == borrowed_.end()) {
    const auto is_runtimes = [&](FrameId id) { return catalog_.frame(id).space == Frame::Space::jit; };
    known = borrowed_.emplace(wait.stack, std::ranges::any_of(frames, is_runtimes)).first;
  }
  if (!known->second) return;
  if (alike_.size() == most_alike) alike_.clear();
  ByLength& by_length = alike_[hash_of(wait.thread->index, wait.call, kind_of(wait), frames.size())];
  if (!wait.estimated) {
    by_length[static_cast<std::size_t>(own)] = {wait.stack, wait.call};
  } else if (const Sample* sample = nearest(by_length, own)) {
    wait.stack = sample->stack;
  }
}

[[gnu::noinline]] void StackEstimator::complete_waker(Wait& wait, bool rationed, Nanos whole) {
  Waker& waker = wait.waker;
  if (!rationed || whole >= (pooled_ ? too_long_for_pools : too_long)) return;
  std::uint64_t who = 0;
  if (waker.thread != nullptr) who = 1 + (pooled_ ? pool_of(*waker.thread) : waker.thread->index);
  const std::uint64_t key = hash_of(who, wait.stack);
  if (waker.stack != StackId::none) {
    if (pooled_ && wakers_.size() > most_wakers) wakers_.clear();
    wakers_[key] = {waker.stack, waker.call};
  } else if (const auto found = wakers_.find(key); found != wakers_.end()) {
    waker.stack = found->second.stack;
    waker.call = found->second.call;
    waker.estimated = true;
  }
}

void StackEstimator::forget(const Thread& thread) {
  threads_[thread] = {};
  if (!pooled_ && !wakers_.empty()) wakers_.clear();
}

}  // namespace tsuite
