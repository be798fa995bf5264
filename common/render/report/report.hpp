// A finished report, as a value.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/event/source_line.hpp"
#include "common/event/summary.hpp"
#include "common/render/report/fields.hpp"

namespace tsuite {

enum class Format : std::uint8_t { table, json, csv, folded, svg, pprof, perfetto, html };

constexpr bool holds_stacks(Format format) {
  return format == Format::folded || format == Format::svg || format == Format::pprof;
}

/// What a report is made for.
struct ReportStyle {
  Format format = Format::table;
  std::optional<std::size_t> row_limit;  // -E, or what fits a terminal
  LineFinder find_lines;                 // for reports of stacks; may be empty
};

/// How a list of rows shows in each format.
struct Listing {
  std::string key;    // of its array in JSON; empty leaves it out
  std::string title;  // above its table
  /// What a row is, for "12 more threads". Empty: rows are never left out.
  std::string row_noun;
  std::optional<Fields> totals;  // the table's last row
  bool in_table = true;
  bool in_csv = true;              // CSV holds one list: the first of these
  std::size_t items_left_out = 0;  // beyond the row limit, and not given
};

/// It holds only what its format shows.
struct Report {
  ReportStyle style;
  /// Format::table prints them all, and Format::csv the first that has keyed columns.
  std::vector<Table> tables;
  /// Lines after the tables, in Format::table only.
  std::vector<std::string> notes;
  /// An object. The `trace` member is added to it.
  Json json = Json::object();
  /// Makes the bytes of any other format. The summary's warnings include the report's own.
  std::function<std::string(const TraceSummary&)> document;
  /// The analysis's own doubts. They join the trace's, in every format.
  std::vector<Warning> warnings;

  /// Adds the items as a table or as an array, keeping to the row limit. `describe` gives an item's Fields.
  template <typename Item, typename Describe>
  void list(Listing listing, const std::vector<Item>& items, const Describe& describe) {
    const auto shown = first_of(items, listing.row_noun.empty() ? std::nullopt : style.row_limit);
    if (style.format == Format::json) {
      if (!listing.key.empty()) json.set(listing.key, json_list(shown, describe));
    } else if (style.format == Format::csv ? listing.in_csv : listing.in_table) {
      Table& table = tables.emplace_back(table_of(shown, describe));
      table.title = std::move(listing.title);
      table.row_noun = std::move(listing.row_noun);
      table.rows_not_made = items.size() - shown.size() + listing.items_left_out;
      if (listing.totals) table.totals = listing.totals->totals_under(table.columns);
    }
  }
};

}  // namespace tsuite
