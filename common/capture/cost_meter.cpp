#include "common/capture/cost_meter.hpp"

#include <algorithm>
#include <ctime>
#include <string>

#include "common/base/file.hpp"
#include "common/linux/proc_fields.hpp"

namespace tsuite {
namespace {

/// getrusage() would give the peak of the program that started this one, if that was larger.
std::optional<std::uint64_t> own_peak_bytes() {
  return status_bytes(read_file("/proc/self/status").value_or(""), "VmHWM");
}

}  // namespace

Nanos own_cpu_time() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

void CostMeter::start(Nanos begin) {
  window_.begin = begin;
  cpu_at_start_ = own_cpu_time();
}

void CostMeter::stop(Nanos end) {
  window_.end = end;
  cpu_at_stop_ = own_cpu_time();
}

void CostMeter::count(std::span<const Event> events) {
  for (const Event& event : events) {
    events_ += is_traced(event) && window_.begin <= event.time && event.time <= window_.end ? 1U : 0U;
    stacks_ += event.stack != StackId::none ? 1U : 0U;
  }
}

TraceCost CostMeter::cost(Nanos now) const {
  return {.cpu = (cpu_at_stop_ ? *cpu_at_stop_ : own_cpu_time()) - cpu_at_start_,
          .duration = std::max(0_ns, std::min(now, window_.end) - window_.begin),
          .peak_bytes = own_peak_bytes(),
          .events = events_,
          .stacks = stacks_};
}

}  // namespace tsuite
