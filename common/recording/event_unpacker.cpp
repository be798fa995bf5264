#include "common/recording/event_unpacker.hpp"

#include <algorithm>

namespace tsuite::recording {
namespace {

constexpr auto latest_time = static_cast<std::uint64_t>(Nanos::max().count());

template <typename Items, typename Matches>
const typename Items::value_type* find_item(const Items& items, Matches matches) {
  const auto found = std::find_if(items.begin(), items.end(), matches);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

EventUnpacker::EventUnpacker(const CatalogDecoder* catalog, Skipped& skipped)
    : catalog_(catalog), skipped_(skipped), batch_(batch_size) {}

void EventUnpacker::open(std::string_view chunk) {
  ByteReader in(chunk);
  events_ = position_ = 0;
  const std::size_t events = in.number(max_chunk_events);
  tables_ = in.number(max_tables);
  unusable_.clear();
  row_of_.clear();
  for (std::size_t table = 0; table < tables_; ++table) {
    row_of_.push_back(static_cast<std::uint32_t>(unusable_.size()));
    read_table(in, events - unusable_.size());
  }
  row_of_.resize(tables_ + unusable_.size());
  for (std::uint32_t row = 0; row < unusable_.size(); ++row) row_of_[tables_ + row] = row;

  references_ = ColumnReader(in, events);
  const std::uint64_t start = in.number(latest_time);
  if (start < time_) throw Damage("time runs backwards");
  time_ = start;
  steps_ = ColumnReader(in, events);
  if (!in.done()) ++skipped_.parts;
  events_ = events;
}

void EventUnpacker::read_table(ByteReader& in, std::size_t most_rows) {
  const std::uint64_t code = in.number();
  const EventSchema* schema =
      find_item(schemas(), [&](const EventSchema& known) { return known.code == code; });
  const std::size_t rows = in.number(most_rows);
  std::vector<BoundColumn> columns;
  for (std::size_t left = in.number(max_columns); left > 0; --left) {
    const std::uint64_t number = in.number();
    const ColumnReader values(in, rows);
    if (schema == nullptr) continue;
    if (const EventField* field =
            find_item(schema->fields, [&](const EventField& f) { return f.column == number; })) {
      columns.push_back({field, values});
    } else {
      ++skipped_.parts;
    }
  }
  const std::size_t first_row = unusable_.size();
  unusable_.resize(first_row + rows, schema == nullptr ? 1 : 0);
  if (shapes_.size() < unusable_.size()) shapes_.resize(unusable_.size());
  if (schema != nullptr && rows > 0) fill_rows(*schema, columns, first_row);
}

void EventUnpacker::fill_rows(const EventSchema& schema, std::span<const BoundColumn> columns,
                              std::size_t first_row) {
  Event common = schema.blank;
  std::uint8_t all_unusable = 0;
  for (const BoundColumn& column : columns) {
    if (column.values.constant()) read_values(column, 0, {&common, 1}, {&all_unusable, 1});
  }
  for (std::size_t row = first_row; row < unusable_.size(); row += batch_size) {
    const std::size_t count = std::min(batch_size, unusable_.size() - row);
    const std::span shapes(&shapes_[row], count);
    const std::span unusable(&unusable_[row], count);
    std::fill(shapes.begin(), shapes.end(), common);
    std::fill(unusable.begin(), unusable.end(), all_unusable);
    for (const BoundColumn& column : columns) {
      if (!column.values.constant()) read_values(column, row - first_row, shapes, unusable);
    }
  }
}

void EventUnpacker::read_values(const BoundColumn& column, std::size_t from, std::span<Event> shapes,
                                std::span<std::uint8_t> unusable) {
  std::array<std::int64_t, batch_size> buffer;
  const std::span values(buffer.data(), shapes.size());
  column.values.read(from, values);

  const EventField& field = *column.field;
  const auto ids = catalog_ != nullptr ? catalog_->ids(field.type) : std::span<const std::uint32_t>();
  const auto least = static_cast<std::uint64_t>(field.least);
  const std::uint64_t range = ids.empty() ? static_cast<std::uint64_t>(field.most) - least : ids.size() - 1;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (static_cast<std::uint64_t>(values[row]) - least <= range) continue;
    if (field.type == EventField::Type::cpu && values[row] == no_cpu) continue;
    unusable[row] = 1;
    values[row] = 0;
  }
  if (!ids.empty()) {
    for (std::int64_t& value : values) value = ids[static_cast<std::size_t>(value)];
  }
  field.store(values, shapes);
}

std::span<const Event> EventUnpacker::next() {
  while (position_ < events_) {
    const std::size_t count = std::min(batch_size, events_ - position_);
    const std::size_t kept = expand(count);
    position_ += count;
    skipped_.events += count - kept;
    if (kept > 0) return {batch_.data(), kept};
  }
  return {};
}

/// Puts the usable ones of the next `count` events in the batch, and returns how many there are.
std::size_t EventUnpacker::expand(std::size_t count) {
  std::array<std::int64_t, batch_size> references;
  std::array<std::int64_t, batch_size> steps;
  references_.read(position_, {references.data(), count});
  steps_.read(position_, {steps.data(), count});

  // Local copies, since the compiler must assume that writing an event changes any member.
  const std::span<const Event> shapes = shapes_;
  const std::span<const std::uint8_t> unusable = unusable_;
  const std::span<std::uint32_t> row_of = row_of_;
  const std::size_t tables = tables_;
  std::uint64_t time = time_;
  std::uint64_t time_bits = 0;
  Event* out = batch_.data();
  for (std::size_t index = 0; index < count; ++index) {
    const auto reference = static_cast<std::size_t>(references[index]);
    if (reference >= row_of.size() || row_of[reference] >= unusable.size()) {
      throw Damage("an event refers to a row that its chunk lacks");
    }
    const std::uint32_t row = row_of[reference];
    row_of[reference] = row + (reference < tables ? 1 : 0);
    const auto step = static_cast<std::uint64_t>(steps[index]);
    time += step;
    time_bits |= step | time;
    if (unusable[row] != 0) continue;
    *out = shapes[row];
    out->time = Nanos(static_cast<std::int64_t>(time));
    ++out;
  }
  static_assert((latest_time & (latest_time + 1)) == 0, "a later time has a higher bit");
  if (time_bits > latest_time) throw Damage("a time is out of range");
  time_ = time;
  return static_cast<std::size_t>(out - batch_.data());
}

}  // namespace tsuite::recording
