// A row described once, for the table, CSV and JSON alike.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/render/report/table.hpp"
#include "oncpu/profile/hot_spots.hpp"

namespace tsuite::oncpu {

class ProfileFields {
 public:
  /// An empty title keeps it out of tables, and an empty key out of CSV and JSON.
  ProfileFields& add(std::string title, std::string key, Cell cell,
                     Column::Align align = Column::Align::right);
  /// `PREFIX_share`, `PREFIX_ns` and `PREFIX_samples`; not known if there is no amount.
  ProfileFields& add_amount(const std::string& prefix, const std::optional<Amount>& amount);
  /// `name`, `module`, `path` and `space`.
  ProfileFields& add_function(const Function& function);
  /// A column for each key of the grouping.
  ProfileFields& add_identity(const HotSpot& row, const Grouping& grouping);

  const std::vector<Column>& columns() const { return columns_; }
  Row row() const { return {.cells = cells_}; }
  Json json() const;

 private:
  std::vector<Column> columns_;
  std::vector<Cell> cells_;
};

/// `describe` gives the ProfileFields of an item.
template <typename Item, typename Describe>
Table fields_table(const std::vector<Item>& items, const Describe& describe) {
  Table table{.columns = describe(Item{}).columns()};
  for (const Item& item : items) table.rows.push_back(describe(item).row());
  return table;
}

template <typename Item, typename Describe>
Json json_of(const std::vector<Item>& items, const Describe& describe,
             std::optional<std::size_t> limit = {}) {
  Json array = Json::array();
  for (std::size_t i = 0; i < items.size() && i < limit.value_or(items.size()); ++i) {
    array.push(describe(items[i]).json());
  }
  return array;
}

/// "[k] schedule" or "[.] main".
std::string marked_name(const Function& function);
/// "396 samples of cpu-clock, 4.00 s on the CPU".
std::string describe_samples(const Samples& samples);

}  // namespace tsuite::oncpu
