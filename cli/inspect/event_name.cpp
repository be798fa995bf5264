#include "cli/inspect/event_name.hpp"

#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite::cli {

std::string event_name(const Event& event, const Catalog& catalog) {
  if (const HalfSwitch* change = event.as<HalfSwitch>())
    return is_final(change->state) ? "PERF_RECORD_EXIT" : "PERF_RECORD_SWITCH";
  if (const CpuSample* sample = event.as<CpuSample>()) return std::string(catalog.name(sample->counter));
  const std::string name = tracepoint_name(event.payload, catalog);
  // ftrace's text leaves the system out.
  return name.find(':') == std::string::npos ? "ftrace:" + name : name;
}

}  // namespace tsuite::cli
