// The report of `why`, in each format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/render/profile/profile.hpp"
#include "common/render/report/report.hpp"
#include "why/analysis/result.hpp"

namespace tsuite::why {

struct ScreenSettings {
  bool fold = true;
  bool expand_idle = false;
  double least_share = 0.02;           // of an entry's time, for a line to be shown
  std::optional<std::size_t> entries;  // -E
  bool one_screen = false;             // without -E, stop when a screen is full
  bool root_causes = false;
};

/// The report in any format. Beyond the table, `entries` applies to JSON, and `fold` and `expand_idle` to the
/// SVG.
Report render(const WhyResult& result, const Catalog& catalog, const ReportStyle& style,
              const ScreenSettings& settings = {});

/// Fills in a report's tables and notes.
Report render_screen(const WhyResult& result, const ScreenSettings& settings);
/// Each thread's wall time: its waits by stack, with their wakers on top.
Profile render_profile(const WhyResult& result, const Catalog& catalog, const ReportStyle& style);
/// The same for the SVG, with pools folded and idle threads left out, as on the screen.
Profile render_picture(const WhyResult& result, const Catalog& catalog, const ScreenSettings& settings);

}  // namespace tsuite::why
