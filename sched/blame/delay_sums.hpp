// Sums of delay by cause.
#pragma once

#include <cstddef>

#include "common/base/hash_map.hpp"
#include "sched/blame/blame.hpp"

namespace tsuite::sched {

class DelaySums {
 public:
  void add(const Share& share);
  void add_other_cpu_idle(Nanos time) { other_cpu_idle_ += time; }
  void mark_estimated() { estimated_ = true; }
  void merge(const DelaySums& other);
  /// Merges all threads but the `kept` largest into one nameless share.
  void compact(std::size_t kept);
  void fold(const Folding& folding);
  /// The thread with the largest part; null if there is none.
  const Thread* chief_culprit() const;

  bool has(const Share& share) const;
  std::size_t size() const { return entries_.size(); }
  Split split() const;

 private:
  struct Entry {
    Share share;
    Nanos lead;  // of share.cpu, in a weighted majority vote
  };
  void add(const Share& share, Nanos lead);

  HashMap<std::uint64_t, Entry> entries_;
  Nanos other_cpu_idle_;
  bool estimated_ = false;
};

}  // namespace tsuite::sched
