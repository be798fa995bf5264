// The lines of a text trace that are about it, rather than events in it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/event/source.hpp"

namespace tsuite::text {

struct Remark {
  enum class Kind : std::uint8_t {
    other,
    tracer,        // the first line of ftrace's header
    lost,          // on `cpu`, before its next event
    overwritten,   // on all CPUs together, before the trace begins
    ring_started,  // the ring of `cpu` had wrapped, and its first event is next
  };
  Kind kind = Kind::other;
  Cpu cpu = no_cpu;
  std::uint64_t count = 0;
};

/// Nothing if the line is not one. What it says of the machine goes into `info`.
std::optional<Remark> parse_remark(std::string_view line, TraceInfo& info);

}  // namespace tsuite::text
