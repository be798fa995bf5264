// What a trace holds, and which reports it can feed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/render/report/report.hpp"
#include "common/timeline/timeline.hpp"

namespace tsuite::cli {

struct EventCount {
  std::string name;
  std::uint64_t count = 0;
  std::uint64_t with_stack = 0;
};

/// What the trace says of itself. Its table stands on end: each title is a row.
Fields trace_fields(const Timeline& timeline);

class Inventory {
 public:
  explicit Inventory(const Timeline& timeline) : timeline_(timeline) {}

  /// Each event, after the timeline has had it.
  void count(const Event& event);
  Report report(ReportStyle style) const;

 private:
  const Timeline& timeline_;
  HashMap<std::uint64_t, EventCount> kinds_;
  bool only_unread_tracepoints_ = true;  // none of the events is of a kind that the timeline reads
};

}  // namespace tsuite::cli
