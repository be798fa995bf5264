// What the stages of a live capture share on the main thread.
#pragma once

#include "common/capture/probes.hpp"
#include "common/capture/stream/event_merger.hpp"
#include "common/capture/stream/roster.hpp"
#include "common/kernel_abi/tracepoint_decoder.hpp"
#include "common/symbols/symbolizer.hpp"

namespace tsuite {

struct StreamParts {
  const CapturePlan& plan;
  const Target& target;
  Catalog& catalog;
  TracepointDecoder decoder;
  Symbolizer symbolizer;
  Roster roster;
  EventMerger merger;
  /// Threads that have joined the target, and whose events are yet to be opened.
  std::vector<LocalTid> recruits;
  /// The traced command, until its exec. Its user frames are the tracer's.
  LocalTid launching = LocalTid::none;

  void warn(Nanos time, Warning warning, std::uint64_t count) {
    warning.count = count;
    merger.add({.time = time, .payload = warning.for_stream(catalog)});
  }
};

}  // namespace tsuite
