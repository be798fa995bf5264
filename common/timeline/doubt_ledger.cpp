#include "common/timeline/doubt_ledger.hpp"

#include <fmt/core.h>

#include "common/event/doubt_table.hpp"

namespace tsuite {
namespace {

std::string_view remedy_for_losses(std::string_view format) {
  if (format == "live" || format.starts_with("tsuite"))
    return "trace with a larger --buffer-size, such as 64M";
  if (format.starts_with("perf")) return "record with larger buffers (perf record -m 64M)";
  return "record with larger buffers (buffer_size_kb, or trace-cmd record -b)";
}

}  // namespace

void DoubtLedger::add(const Lost& lost) {
  lost_ += lost.count;
  lost_uncounted_ = lost_uncounted_ || lost.count == 0;
}

void DoubtLedger::add(const Doubt& doubt, const Catalog& catalog) {
  const std::string_view name = catalog.name(doubt.name);
  const std::string_view message = catalog.name(doubt.message);
  for (Warning& warning : warnings_) {
    if (warning.name != name || (doubt.count == 0 && warning.message != message)) continue;
    warning.count += doubt.count;
    return;
  }
  warnings_.push_back({std::string(name), doubt.count, std::string(message)});
}

void DoubtLedger::write_to(TraceSummary& summary, const TraceInfo& info) const {
  summary.lost_events = lost_;
  summary.lost_uncounted = lost_uncounted_;
  const std::string_view remedy = remedy_for_losses(info.format);
  if (!lost_uncounted_) {
    count_doubt(summary.warnings, "lost_events", lost_, remedy);
  } else if (lost_ > 0) {
    count_doubt(summary.warnings, "lost_events:at_least", lost_, remedy);
  } else {
    summary.warnings.push_back(doubt("lost_events", remedy));
  }
  summary.warnings.insert(summary.warnings.end(), warnings_.begin(), warnings_.end());
}

}  // namespace tsuite
