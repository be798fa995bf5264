// A row of a report, described once for the table, CSV and JSON.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/histogram.hpp"
#include "common/render/report/table.hpp"

namespace tsuite {

/// Columns come in the order of their adding. Text is aligned left, and the rest right.
class Fields {
 public:
  /// A member in JSON, and a column in CSV. In JSON an id under "tid" or "pid" brings `host_ids`, and one
  /// under "next_tid" brings `next_host_ids`.
  Fields& add(std::string_view key, Cell value) { return add(key, "", std::move(value)); }
  /// With a title, a column of the table too.
  Fields& add(std::string_view key, std::string_view title, Cell value);
  Fields& table_only(std::string_view title, Cell value) { return add("", title, std::move(value)); }
  Fields& csv_only(std::string heading, Cell value) {
    return add("", std::move(value)).csv_as(std::move(heading));
  }
  /// `tid`, `pid` and `comm`.
  Fields& thread(const ThreadName& name);
  /// For what a column cannot hold, such as a list.
  Fields& json_only(std::string_view key, Json value);
  /// An object in JSON. In CSV its members' headings begin with `key` and "_".
  Fields& group(std::string_view key, Fields members);
  Fields& merge(Fields more);
  /// Lines under the row, in the table.
  Fields& details(std::vector<std::string> lines);

  /// Empties it for another row. Streams have millions, so names that come again are not stored again.
  Fields& rewind();

  // These change the field that was added last.
  /// Its heading in CSV, where that is not its key. Empty leaves it out of CSV.
  Fields& csv_as(std::string heading);
  /// Its least width, for rows that are streamed.
  Fields& width(std::size_t columns);
  Fields& align_left();

  std::vector<Column> columns() const;
  Row row() const;
  /// The same, in the memory of an earlier row.
  void copy_to(Row& row) const;
  /// As the last row of a table that has these columns and maybe more. The others stay blank, but for the
  /// first, which says "total".
  std::vector<Cell> totals_under(const std::vector<Column>& all) const;
  Json json() const;

 private:
  struct Field {
    std::string key;  // in JSON
    Column column;
    Cell value;
    std::optional<Json> nested;
    std::vector<Field> members;  // of a group
  };

  Field& next(std::string_view key, std::string_view title);
  Field& last() { return fields_[used_ - 1]; }
  std::span<const Field> used() const { return std::span(fields_).first(used_); }
  template <typename Visit>
  static void for_each_column(std::span<const Field> fields, const std::string& prefix, const Visit& visit);
  static Json object_of(std::span<const Field> fields);

  std::vector<Field> fields_;
  std::size_t used_ = 0;  // the rest are left from before rewind()
  std::vector<std::string> details_;
};

inline Fields thread_fields(const ThreadName& name) { return Fields().thread(name); }

/// An array with an object for each item. `describe` gives an item's Fields.
template <typename Items, typename Describe>
Json json_list(const Items& items, const Describe& describe) {
  Json array = Json::array();
  for (const auto& item : items) array.push(describe(item).json());
  return array;
}

/// A row for each item. With no items, the columns are those of an empty one.
template <typename Items, typename Describe>
Table table_of(const Items& items, const Describe& describe) {
  Table table;
  for (const auto& item : items) {
    const Fields& fields = describe(item);
    if (table.rows.empty()) table.columns = fields.columns();
    table.rows.push_back(fields.row());
  }
  if (table.rows.empty()) table.columns = describe(typename Items::value_type{}).columns();
  return table;
}

/// `low_ns`, `high_ns` and `count`.
Fields bar_fields(const Histogram::Bar& bar);
/// A distribution as bars, one for each power of two.
Table histogram_table(std::string title, const Histogram& histogram);
inline Json histogram_json(const Histogram& histogram) { return json_list(histogram.bars(), bar_fields); }

}  // namespace tsuite
