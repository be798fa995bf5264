#include "lock/report/result.hpp"

#include <algorithm>

namespace tsuite::lock {

std::optional<Nanos> LockRow::longest() const {
  return open_ended == 0 ? waits.max() : std::max(longest_open, waits.max().value_or(0_ns));
}

std::optional<std::int64_t> LockRow::figure(Field field) const {
  const auto count = [](std::optional<Nanos> time) {
    return time ? std::optional(time->count()) : std::nullopt;
  };
  switch (field) {
    case Field::contended: return static_cast<std::int64_t>(waits.count());
    case Field::acquired: return static_cast<std::int64_t>(waits.count() - failed);
    case Field::wait_total: return total.count();
    case Field::wait_spin: return spinning.count();
    case Field::wait_queued: return queued.count();
    case Field::avg_wait: return count(waits.mean());
    case Field::wait_p99: return count(waits.percentile(99));
    case Field::wait_max: return count(longest());
    case Field::wait_min: return count(waits.min());
  }
  return std::nullopt;
}

}  // namespace tsuite::lock
