// A profile of a tracepoint, from a trace that has only its events.
#pragma once

#include <memory>
#include <string>

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"

namespace tsuite {

/// Gives a CpuSample for each event of the tracepoint. See ReadOptions::counted.
std::unique_ptr<Source> count_tracepoint(std::unique_ptr<Source> source, std::string name, Catalog& catalog);

/// Whether it is of a tracepoint that is counted unasked, in a trace that has no other.
inline bool is_plain_tracepoint(const Event& event) {
  return event.as<Other>() != nullptr || event.as<SyscallEnter>() != nullptr ||
         event.as<SyscallExit>() != nullptr || event.as<Interrupt>() != nullptr;
}

}  // namespace tsuite
