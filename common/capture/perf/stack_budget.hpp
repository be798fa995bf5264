// Decides which threads take too many stacks, and how thinly theirs are sampled.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/base/units.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

class StackBudget {
 public:
  /// A thread keeps every stack up to this many a second, with bursts of a fifth as many.
  static constexpr std::int64_t thread_rate = 2000;
  /// What all the hot threads share, and what the others may take together before each is allowed a
  /// tenth as many. It is for each four CPUs.
  static constexpr std::int64_t shared_rate = 4000;

  explicit StackBudget(std::size_t cpus);

  /// Counts a stack that was taken at every event. False if its thread is hot, or has just become so.
  bool admit(Tid thread, Nanos time);
  /// Counts a stack that was taken at one event in period().
  void count_sampled(Tid thread);
  /// Sets the period by the latest rates, and returns the threads that have cooled.
  std::vector<Tid> review(Nanos now);
  void forget(Tid thread);

  bool is_hot(Tid thread) const { return hot_.contains(thread); }
  /// In order.
  std::vector<Tid> hot_threads() const;
  /// A prime, so that it cannot keep step with a thread's own cycle of waits.
  std::uint64_t period() const { return period_; }

 private:
  struct Hot {
    Nanos since;
    std::uint64_t events = 0;  // estimated, since then
  };

  std::int64_t total_rate_;
  /// When each thread will have earned the stacks that it has taken.
  HashMap<Tid, Nanos> paid_until_;
  Nanos all_paid_until_;
  std::map<Tid, Hot> hot_;
  std::uint64_t period_ = 61;
  std::uint64_t sampled_ = 0;
  Nanos reviewed_;
};

/// Tracepoint filters on common_pid. A filter's length is limited, so many threads take several: each thread
/// passes exactly one filter of the two lists.
struct TidFilters {
  std::vector<std::string> inside;
  std::vector<std::string> outside;  // one empty filter if there are no threads
};
TidFilters tid_filters(const std::vector<Tid>& sorted);

}  // namespace tsuite
