#include "common/timeline/stack_estimator.hpp"

#include <algorithm>

namespace tsuite {
namespace {

/// A thread with fewer stacks than this is not about to be rationed, and is spared the table.
constexpr std::uint32_t busy_after = 32;
constexpr std::size_t most_alike = 16'384;

}  // namespace

[[gnu::noinline]] void StackEstimator::complete(Wait& wait, const TakenWait& taken) {
  if (taken.whole >= too_long) return;
  const WaitClass like(wait, taken);
  if (wait.stack != StackId::none) return learn(wait, taken.rationed, like);
  Samples& samples = threads_[*wait.thread];
  samples.seen = busy_after;
  if (!samples.by_kind) return;
  if (const StackSample* sample = nearest((*samples.by_kind)[like.kind], like)) sample->lend_to(wait);
}

void StackEstimator::learn(Wait& wait, bool rationed, WaitClass like) {
  Samples& samples = threads_[*wait.thread];
  if (!samples.by_kind) {
    if (!rationed && ++samples.seen < busy_after) return;
    samples.by_kind = std::make_unique<ByKind>();
  }
  if (wait.estimated || !borrowed_.empty()) choose_among_alike(wait, like);
  (*samples.by_kind)[like.kind][static_cast<std::size_t>(like.length)] = {wait.stack, wait.call};
}

const StackSample* StackEstimator::nearest(const ByLength& by_length, WaitClass like) {
  for (const int step : WaitClass::near_steps) {
    const int index = like.length + step;
    const auto near = static_cast<std::size_t>(index);
    if (near < by_length.size() && by_length[near].stack != StackId::none) return &by_length[near];
  }
  return nullptr;
}

// A fingerprint seldom reaches past a runtime's own frames, so a wait has borrowed the stack of whichever
// site at that depth was unwound last. Its length tells such sites apart better.
void StackEstimator::choose_among_alike(Wait& wait, WaitClass like) {
  auto known = borrowed_.find(wait.stack);
  if (known == borrowed_.end() && !wait.estimated) return;
  const std::span<const FrameId> frames = catalog_.stack(wait.stack).frames;
  if (known == borrowed_.end()) {
    const auto is_runtimes = [&](FrameId id) { return catalog_.frame(id).space == Frame::Space::jit; };
    known = borrowed_.emplace(wait.stack, std::ranges::any_of(frames, is_runtimes)).first;
  }
  if (!known->second) return;
  if (alike_.size() == most_alike) alike_.clear();
  ByLength& by_length = alike_[hash_of(wait.thread->index, wait.call, like.kind, frames.size())];
  if (!wait.estimated) {
    by_length[static_cast<std::size_t>(like.length)] = {wait.stack, wait.call};
  } else if (const StackSample* sample = nearest(by_length, like)) {
    wait.stack = sample->stack;
  }
}

[[gnu::noinline]] void StackEstimator::complete_waker(Wait& wait, Nanos whole) {
  if (whole >= too_long) return;
  wakers_.complete(wait, wait.waker.thread != nullptr ? 1 + wait.waker.thread->index : 0);
}

void StackEstimator::forget(const Thread& thread) {
  threads_[thread] = {};
  wakers_.clear();
}

}  // namespace tsuite
