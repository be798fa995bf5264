// Decides which threads take too many stacks, and how thinly theirs are sampled.
#pragma once

#include <map>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/base/units.hpp"
#include "common/capture/perf/crowd.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

class StackBudget {
 public:
  /// A thread keeps every stack up to this many a second, with bursts of a fifth as many.
  static constexpr std::int64_t thread_rate = 2000;
  /// What all the hot threads share, and what the others may take together before each is allowed a
  /// tenth as many. It is for each four CPUs.
  static constexpr std::int64_t shared_rate = 1000;

  /// With `sparing`, hot threads get a tenth as many: their fingerprints tell the rest.
  explicit StackBudget(std::size_t cpus, bool sparing = false);

  /// Scales all of the rates.
  void set_share(double share) { share_ = share; }

  /// Counts a stack that was taken at every event. False if its thread is hot, has just become so, or would
  /// but for the number that are.
  bool admit(Tid thread, Nanos time);
  /// Counts a stack that was taken at one event in period().
  void count_sampled(Tid thread);
  /// Sets the period by the latest rates, and returns the threads that have cooled.
  std::vector<Tid> review(Nanos now);
  /// When the threads that are not hot take `factor` times the shared rate, the busiest pools of them are
  /// rationed as a Crowd. True if that has changed.
  bool review_crowd(Nanos now, std::int64_t factor);
  void disband_crowd() { crowd_.disband(); }
  void forget(Tid thread);

  bool is_hot(Tid thread) const { return hot_.contains(thread); }
  /// In order.
  std::vector<Tid> hot_threads() const;
  const Crowd& crowd() const { return crowd_; }
  /// The hot threads and the crowd.
  TidRanges rationed() const { return in_either(ranges_of(hot_threads()), crowd_.ranges()); }
  /// A prime, so that it cannot keep step with a thread's own cycle of waits.
  std::uint64_t period() const { return period_; }

 private:
  struct Hot {
    Nanos since;
    Nanos to_cool;
    std::uint64_t events = 0;  // estimated, since then
  };

  Nanos time_to_cool(Tid thread) const;
  std::int64_t own_rate() const;
  std::int64_t total_rate() const;

  std::int64_t full_total_rate_;
  std::size_t most_hot_;  // as filters must name them
  bool sparing_;
  double share_ = 1;
  /// When each thread will have earned the stacks that it has taken.
  HashMap<Tid, Nanos> paid_until_;
  Nanos all_paid_until_;
  std::map<Tid, Hot> hot_;
  HashMap<Tid, Hot> lately_cooled_;  // since when
  Crowd crowd_;
  std::uint64_t period_ = 61;
  std::uint64_t sampled_ = 0;
  Nanos reviewed_;
};

/// Fingerprints are taken at every switch, but for in a storm that does next to nothing else.
class FingerprintBudget {
 public:
  /// A second: on one CPU, and on all of them.
  static constexpr double cpu_rate = 250'000;
  static constexpr double total_rate = 500'000;

  void count(Cpu cpu) { ++counts_[cpu]; }
  /// `share` scales the rates.
  void review(Nanos now, double share);
  /// 1, or a prime.
  std::uint64_t period() const { return period_; }

 private:
  HashMap<Cpu, std::uint64_t> counts_;
  std::uint64_t period_ = 1;
  Nanos reviewed_;
};

}  // namespace tsuite
