// A profile of a tracepoint, from a trace that has only its events.
#pragma once

#include <memory>
#include <string>

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"

namespace tsuite {

/// Gives a CpuSample for each event of the tracepoint. See ReadOptions::counted.
std::unique_ptr<Source> count_tracepoint(std::unique_ptr<Source> source, std::string name, Catalog& catalog);

}  // namespace tsuite
