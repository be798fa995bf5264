// Everything in a trace.dat but its events: versions 6 and 7.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/event/source.hpp"
#include "common/formats/decompressor.hpp"
#include "common/formats/tracing_data.hpp"

namespace tsuite::tracedat {

/// The pages of one CPU of one tracing instance.
struct CpuData {
  Cpu cpu = 0;
  std::size_t instance = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::size_t page_size = 0;
  bool compressed = false;
  std::uint64_t lost = 0;  // by the ring's own statistics
};

/// From the ring's clock to nanoseconds, as `trace-cmd report` shows them.
struct Clock {
  std::uint32_t multiplier = 0;  // 0: it counts nanoseconds already
  std::uint32_t shift = 0;
  std::uint64_t offset = 0;

  std::uint64_t nanoseconds(std::uint64_t ticks) const {
    if (multiplier == 0) return ticks + offset;
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(ticks) * multiplier >> shift) + offset;
  }
};

struct Contents {
  TracingData tracing;
  std::string thread_names;      // lines of "tid name"
  std::string thread_processes;  // lines of "tid pid"
  std::optional<Compression> compression;
  std::vector<CpuData> cpus;
  std::size_t instances = 0;
  Clock clock;
  std::uint64_t unknown_options = 0;
};

/// Makes `input` seekable, and fills in `info`. Throws Error.
Contents read_contents(Input& input, TraceInfo& info);

}  // namespace tsuite::tracedat
