// The longest single delays, and what happened during each.
#pragma once

#include <memory>
#include <vector>

#include "sched/blame/explanation.hpp"

namespace tsuite::sched {

struct Outlier {
  enum class Start : std::uint8_t { wakeup, preemption, birth, before_window };
  ThreadName thread;
  Span span;
  bool open_ended = false;
  Cpu cpu = no_cpu;  // where it ran at last
  Priority priority = no_priority;
  Start start = Start::wakeup;
  Waker::Kind waker_kind = Waker::Kind::unknown;
  Context waker_context = Context::task;
  Cpu waker_cpu = no_cpu;
  std::optional<ThreadName> waker;
  Explanation meanwhile;
};

struct OutlierList {
  std::vector<Outlier> delays;  // longest first
  Nanos over;
  std::uint64_t count_over = 0;  // listed or not
};

class Outliers {
 public:
  /// Keeps the `most` longest of the delays that exceed `over`. It hears of them through `blame`.
  Outliers(const Timeline& timeline, Blame& blame, std::size_t most, Nanos over);
  Outliers(const Outliers&) = delete;
  Outliers& operator=(const Outliers&) = delete;

  OutlierList result(const Leaders& leaders) const;
  void clear();
  void spare(std::vector<const Thread*>& threads) const;
  void fold(const Folding& folding);

 private:
  struct Candidate {
    Wait wait;  // without its queues
    Priority priority;
    std::shared_ptr<DelaySums> sums;
  };
  static bool is_worse(const Candidate& a, const Candidate& b);
  std::shared_ptr<DelaySums> consider(const Wait& wait);
  Outlier describe(const Candidate& candidate, const Leaders& leaders) const;

  const Timeline& timeline_;
  std::size_t most_;
  Nanos over_;
  PerThread<std::uint64_t> counts_;
  std::vector<Candidate> heap_;  // the mildest on top
};

}  // namespace tsuite::sched
