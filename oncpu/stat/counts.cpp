#include "oncpu/stat/counts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tsuite::oncpu {

Count add_up(Counter counter, std::span<const Reading> readings) {
  Count count{.counter = std::move(counter)};
  long double estimate = 0;
  long double enabled = 0;
  long double running = 0;
  long double missed = 0;  // the time of readings that never got a counter
  for (const Reading& reading : readings) {
    count.raw += reading.value;
    enabled += reading.enabled_ns;
    running += std::min(reading.running_ns, reading.enabled_ns);
    if (reading.running_ns >= reading.enabled_ns) {
      estimate += reading.value;
    } else if (reading.running_ns == 0) {
      missed += reading.enabled_ns;
    } else {
      estimate += 1.0L * reading.value * reading.enabled_ns / reading.running_ns;
    }
  }
  count.value = count.raw;
  if (running >= enabled) return count;  // also for a target that slept throughout: its 0 is true

  count.coverage = static_cast<double>(running / enabled);
  if (running == 0) {
    count.status = Count::Status::not_counted;
    return count;
  }
  count.scaled = true;
  const long double most = std::numeric_limits<std::int64_t>::max();
  count.value =
      static_cast<std::uint64_t>(std::min(std::round(estimate * enabled / (enabled - missed)), most));
  return count;
}

}  // namespace tsuite::oncpu
