// What an event is called, by `info` and by `script`.
#pragma once

#include <string>

#include "common/event/catalog.hpp"
#include "common/event/event.hpp"

namespace tsuite::cli {

/// Of a traced event: "sched:sched_switch", "cycles" or "PERF_RECORD_SWITCH".
std::string event_name(const Event& event, const Catalog& catalog);

}  // namespace tsuite::cli
