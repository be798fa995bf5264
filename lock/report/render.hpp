// A lock result in every format.
#pragma once

#include <optional>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/render/profile/profile.hpp"
#include "common/render/report/report.hpp"
#include "lock/report/result.hpp"

namespace tsuite::lock {

enum class Side : std::uint8_t { waiters, holders };

struct ReportOptions {
  std::vector<Field> fields;  // empty for the usual ones
  bool histograms = false;
  std::size_t most_histograms = 5;  // as tables; JSON has one in each row
  bool whole_stacks = false;
  bool sums_trivial = false;  // in a line under the table, in place of their rows
  Side side = Side::waiters;  // for the formats that hold stacks
};

Report lock_report(const LockResult& result, const Catalog& catalog, const ReportOptions& options = {},
                   const ReportStyle& style = {});

/// `comm;stack;[row]`, weighted by the time waited.
Profile lock_profile(const LockResult& result, const Catalog& catalog, Side side, const ReportStyle& style);

/// The first rows, as -E asks.
inline std::span<const LockRow> top_rows(const LockResult& result, std::optional<std::size_t> limit) {
  return std::span(result.rows).first(limit && *limit < result.rows.size() ? *limit : result.rows.size());
}

}  // namespace tsuite::lock
