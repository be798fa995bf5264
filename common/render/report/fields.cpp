#include "common/render/report/fields.hpp"

#include <algorithm>

namespace tsuite {

Fields::Field& Fields::next(std::string_view key, std::string_view title) {
  if (used_ == fields_.size() || fields_[used_].key != key || fields_[used_].column.title != title) {
    constexpr std::size_t usual_fields = 16;
    fields_.resize(used_);
    if (fields_.empty()) fields_.reserve(usual_fields);
    Field& field = fields_.emplace_back();
    field.column.key = field.key = key;
    field.column.title = title;
  }
  return fields_[used_++];
}

Fields& Fields::add(std::string_view key, std::string_view title, Cell value) {
  Field& field = next(key, title);
  field.column.align = value.is_text() ? Column::Align::left : Column::Align::right;
  field.column.holds_ids = value.is_id();
  field.value = std::move(value);
  return *this;
}

Fields& Fields::thread(const ThreadName& name) {
  return add("tid", Cell::tid(name)).add("pid", Cell::pid(name)).add("comm", name.comm);
}

Fields& Fields::json_only(std::string_view key, Json value) {
  next(key, "").nested = std::move(value);
  return csv_as("");
}

Fields& Fields::group(std::string_view key, Fields members) {
  members.fields_.resize(members.used_);
  next(key, "").members = std::move(members.fields_);
  return *this;
}

Fields& Fields::merge(Fields more) {
  fields_.resize(used_);
  std::ranges::move(std::span(more.fields_).first(more.used_), std::back_inserter(fields_));
  used_ = fields_.size();
  return details(std::move(more.details_));
}

Fields& Fields::rewind() {
  used_ = 0;
  details_.clear();
  return *this;
}

Fields& Fields::details(std::vector<std::string> lines) {
  std::move(lines.begin(), lines.end(), std::back_inserter(details_));
  return *this;
}

Fields& Fields::csv_as(std::string heading) {
  last().column.key = std::move(heading);
  return *this;
}

Fields& Fields::width(std::size_t columns) {
  last().column.width = columns;
  return *this;
}

Fields& Fields::align_left() {
  last().column.align = Column::Align::left;
  return *this;
}

template <typename Visit>
void Fields::for_each_column(std::span<const Field> fields, const std::string& prefix, const Visit& visit) {
  for (const Field& field : fields) {
    if (!field.members.empty()) {
      for_each_column(field.members, prefix + field.column.key + "_", visit);
    } else if (!field.column.key.empty() || !field.column.title.empty()) {
      visit(field, prefix);
    }
  }
}

std::vector<Column> Fields::columns() const {
  std::vector<Column> columns;
  for_each_column(used(), "", [&](const Field& field, const std::string& prefix) {
    Column& column = columns.emplace_back(field.column);
    if (!column.key.empty()) column.key.insert(0, prefix);
  });
  return columns;
}

Row Fields::row() const {
  Row row;
  row.cells.reserve(used_);
  copy_to(row);
  return row;
}

void Fields::copy_to(Row& row) const {
  std::size_t count = 0;
  for_each_column(used(), "", [&](const Field& field, const std::string&) {
    if (count == row.cells.size()) row.cells.emplace_back();
    row.cells[count++] = field.value;
  });
  row.cells.resize(count);
  row.details = details_;
}

Json Fields::object_of(std::span<const Field> fields) {
  Json object = Json::object(fields.size() + 2);  // two for the marks of ids
  for (const Field& field : fields) {
    const std::string& key = field.key;
    if (key.empty()) continue;
    object.set(key, field.nested            ? *field.nested
                    : field.members.empty() ? field.value.json()
                                            : object_of(field.members));
    if (field.value.is_id() && (key.ends_with("tid") || key.ends_with("pid"))) {
      const std::string prefix = key.substr(0, key.size() - 3);
      object.set(prefix + "host_ids", field.value.is_host_id());
      if (const std::uint64_t folded = field.value.folded_threads(); folded != 0)
        object.set(prefix + "folded_threads", folded);
    }
  }
  return object;
}

std::vector<Cell> Fields::totals_under(const std::vector<Column>& all) const {
  const std::vector<Column> own = columns();
  const Row values = row();
  std::vector<Cell> cells;
  std::size_t next = 0;
  bool first = true;
  for (const Column& column : all) {
    const bool summed = next < own.size() && own[next].key == column.key && own[next].title == column.title;
    cells.push_back(summed ? values.cells[next++] : Cell(first ? "total" : ""));
    first = first && column.title.empty();
  }
  return cells;
}

Json Fields::json() const { return object_of(used()); }

Fields bar_fields(const Histogram::Bar& bar) {
  return Fields()
      .add("low_ns", "from", bar.low)
      .add("high_ns", "below", bar.high)
      .add("count", "count", bar.count);
}

Table histogram_table(std::string title, const Histogram& histogram) {
  constexpr std::uint64_t longest_bar = 50;
  const std::vector<Histogram::Bar> bars = histogram.bars();
  std::uint64_t most = 1;
  for (const Histogram::Bar& bar : bars) most = std::max(most, bar.count);
  Table table = table_of(bars, [&](const Histogram::Bar& bar) {
    return bar_fields(bar).table_only(" ", std::string((bar.count * longest_bar + most - 1) / most, '#'));
  });
  table.title = std::move(title);
  return table;
}

}  // namespace tsuite
