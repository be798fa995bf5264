#include "common/capture/perf/probe_parts.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <ctime>

#include "common/base/strings.hpp"
#include "common/capture/perf/perf_record.hpp"
#include "common/linux/proc.hpp"
#include "common/symbols/symbolizer.hpp"

namespace tsuite {

perf_event_attr basic_attributes(std::uint32_t type) {
  perf_event_attr attributes{};
  attributes.type = type;
  attributes.sample_type = basic_sample_type;
  attributes.sample_id_all = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

perf_event_attr dummy_attributes() {
  perf_event_attr attributes = basic_attributes(PERF_TYPE_SOFTWARE);
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  return attributes;
}

void ask_for_registers(perf_event_attr& attributes) {
  attributes.sample_type |= PERF_SAMPLE_REGS_USER;
  attributes.sample_regs_user = Symbolizer::unwind_registers();
}

void ask_for_stack_copy(perf_event_attr& attributes) {
  ask_for_registers(attributes);
  attributes.sample_type |= PERF_SAMPLE_STACK_USER;
  attributes.sample_stack_user = stack_copy_bytes;
  attributes.exclude_callchain_user = 1;
}

std::optional<std::uint64_t> tracepoint_id(const Kernel& kernel, TracepointName tracepoint) {
  return parse_integer<std::uint64_t>(trim(kernel.tracepoint_file(tracepoint, "id").value_or("")));
}

Probe tracepoint_probe(const Kernel& kernel, TracepointName tracepoint, std::string filter) {
  return {fmt::format("the tracepoint {}", tracepoint.name), tracepoint_id(kernel, tracepoint).value_or(0),
          std::move(filter)};
}

bool may_watch_cpus(Kernel& kernel) {
  for (const Cpu cpu : list_cpus("online", kernel)) {
    if (kernel.open_perf_event(dummy_attributes(), LocalTid::none, cpu) != nullptr) return true;
    if (errno != ENODEV) break;  // A CPU that has just gone offline tells nothing.
  }
  return false;
}

}  // namespace tsuite
