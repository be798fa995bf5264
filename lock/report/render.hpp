// A lock result as tables, JSON and stacks.
#pragma once

#include <optional>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/render/profile/profile.hpp"
#include "common/render/report/report.hpp"
#include "lock/report/result.hpp"

namespace tsuite::lock {

struct LockView {
  std::vector<Field> fields;  // empty for the usual ones
  bool histograms = false;
  bool whole_stacks = false;
  std::optional<std::size_t> row_limit;
};

/// For Format::table and Format::csv.
Report lock_tables(const LockResult& result, const Catalog& catalog, const LockView& layout);
Json lock_json(const LockResult& result, const Catalog& catalog, const LockView& layout);

enum class Side : std::uint8_t { waiters, holders };
/// `comm;stack;[row]`, weighted by the time waited.
Profile lock_profile(const LockResult& result, const Catalog& catalog, Side side, const ReportStyle& style);

/// The first rows, as -E asks.
inline std::span<const LockRow> top_rows(const LockResult& result, std::optional<std::size_t> limit) {
  return std::span(result.rows).first(limit && *limit < result.rows.size() ? *limit : result.rows.size());
}

}  // namespace tsuite::lock
