#include "monitor/metrics/delay_counts.hpp"

#include <algorithm>
#include <utility>

#include "common/timeline/folding.hpp"

namespace tsuite::monitor {

void DelayBuckets::add(Nanos delay) {
  const auto bound = std::ranges::find_if(bounds, [&](Nanos most) { return delay <= most; });
  ++counts[static_cast<std::size_t>(bound - bounds.begin())];
  sum += delay;
}

DelayBuckets& DelayBuckets::operator+=(const DelayBuckets& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
  sum += other.sum;
  return *this;
}

DelayBuckets DelayCounts::take(const Thread& thread) { return std::exchange(threads_[thread].ended, {}); }

void DelayCounts::on_wait(const Wait& wait) {
  Counts& counts = threads_[*wait.thread];
  if (!wait.delayed || !timeline_.shows(wait.cpu)) return close(counts);
  counts.open += wait.queued.length();
  if (!wait.open_end) counts.ended.add(std::exchange(counts.open, 0_ns));
}

void DelayCounts::close(Counts& counts) {
  if (counts.open > 0_ns) counts.ended.add(std::exchange(counts.open, 0_ns));
}

void DelayCounts::on_fold(const Folding& folding) {
  folding.merge(threads_, [](Counts& sum, Counts& part) {
    close(part);
    sum.ended += part.ended;
  });
}

}  // namespace tsuite::monitor
