#include "common/timeline/retried_waits.hpp"

#include <algorithm>
#include <utility>

#include "common/timeline/folding.hpp"

namespace tsuite {
namespace {

/// A thread that runs for longer after a timeout has got its lock.
constexpr Nanos longest_retry = 2_ms;

}  // namespace

RetriedWaits::Result RetriedWaits::add(const Wait& wait, std::uint64_t lock, bool timed_out, Nanos resumed) {
  Result result{.joined = wait, .since = wait.blocked.begin};
  if (const auto found = held_.find(wait.thread); found != held_.end()) {
    Held& held = found.value();
    const bool at_once = wait.blocked.begin - held.running_since <= longest_retry;
    if (at_once && wait.blocked.empty()) {
      held.running_since = resumed;
      return result;
    }
    if (at_once && lock == held.lock) {
      result.joined->blocked.begin -= held.wait.whole().length();
      result.joined->open_begin = held.wait.open_begin;
      result.since = held.since;
    } else {
      result.earlier = held.wait;
    }
    held_.erase(found);
  }
  if (lock == 0 || !timed_out) return result;
  result.joined->queues = {};
  result.joined->waker.under = nullptr;
  held_[wait.thread] = {*std::exchange(result.joined, std::nullopt), lock, result.since, resumed};
  return result;
}

std::vector<Wait> RetriedWaits::take_all() {
  std::vector<Wait> all = std::exchange(of_the_dead_, {});
  for (const auto& [thread, held] : held_) all.push_back(held.wait);
  held_.clear();
  std::ranges::stable_sort(all, {}, [](const Wait& wait) { return wait.thread->index; });
  return all;
}

void RetriedWaits::fold(const Folding& folding) {
  for (const Thread* thread : folding.threads()) {
    if (const auto found = held_.find(thread); found != held_.end())
      of_the_dead_.push_back(found->second.wait);
    held_.erase(thread);
  }
  for (Wait& wait : of_the_dead_) folding.redirect(wait.thread);
}

}  // namespace tsuite
