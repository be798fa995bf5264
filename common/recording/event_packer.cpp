#include "common/recording/event_packer.hpp"

#include <algorithm>
#include <cstring>

#include "common/base/hash_map.hpp"
#include "common/recording/bytes.hpp"

namespace tsuite::recording {
namespace {

constexpr unsigned guess_bits = 14;
static_assert(EventPacker::capacity <= max_chunk_events && EventPacker::capacity <= UINT16_MAX);

std::uint64_t word_of(const Event& event, std::size_t index) {
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const char*>(&event) + 8 * index, sizeof(word));
  return word;
}

std::uint64_t hash_shape(const Event& event, const EventSchema& schema) {
  std::uint64_t hash = schema.code;
#pragma GCC unroll 8
  for (std::size_t index = 0; index < schema.mask.size(); ++index) {
    hash += (word_of(event, index) & schema.mask[index]) * (hash_of(index) | 1U);
  }
  return mix(hash);
}

bool same_shape(const Event& a, const Event& b, const EventSchema& schema) {
  std::uint64_t difference = 0;
#pragma GCC unroll 8
  for (std::size_t index = 0; index < schema.mask.size(); ++index) {
    difference |= (word_of(a, index) ^ word_of(b, index)) & schema.mask[index];
  }
  return difference == 0;
}

/// The bits that are not the same in all of the shapes.
EventWords varying_bits(std::span<const Event> shapes) {
  EventWords bits{};
  for (const Event& shape : shapes) {
#pragma GCC unroll 8
    for (std::size_t index = 0; index < bits.size(); ++index) {
      bits[index] |= word_of(shape, index) ^ word_of(shapes[0], index);
    }
  }
  return bits;
}

bool varies(const EventField& field, const EventWords& bits) {
  const std::span bytes = std::as_bytes(std::span(bits)).subspan(field.offset, field.size);
  return std::any_of(bytes.begin(), bytes.end(), [](std::byte byte) { return byte != std::byte{0}; });
}

}  // namespace

EventPacker::EventPacker() : tables_(layouts_.size()), guesses_(std::size_t{1} << guess_bits) {}

std::size_t EventPacker::add(std::span<const Event> events) {
  events = events.first(std::min(events.size(), capacity - size()));
  for (const Event& event : events) {
    // The format cannot go back in time, even for a source that breaks its promise.
    latest_ = std::clamp(event.time, latest_, Nanos::max());
    times_.push_back(latest_);
    uses_.push_back(find_shape(event));
  }
  return events.size();
}

EventPacker::Use EventPacker::find_shape(const Event& event) {
  const auto kind = static_cast<std::uint8_t>(event.payload.index());
  const EventSchema& schema = layouts_[kind];
  std::vector<Event>& table = tables_[kind];
  const std::uint64_t hash = hash_shape(event, schema);
  const auto tag = static_cast<std::uint16_t>(hash);
  Guess& guess = guesses_[hash >> (64 - guess_bits)];
  if (guess.tag == tag && guess.row < table.size() && same_shape(table[guess.row], event, schema)) {
    return {guess.row, kind, false};
  }
  guess = {tag, static_cast<std::uint16_t>(table.size())};
  table.push_back(event);
  return {guess.row, kind, true};
}

std::vector<Event> EventPacker::take_back() {
  std::vector<Event> all;
  all.reserve(size());
  for (std::size_t index = 0; index < size(); ++index) {
    all.push_back(tables_[uses_[index].kind][uses_[index].row]);
    all.back().time = times_[index];
  }
  if (!all.empty()) latest_ = all.front().time;
  clear();
  return all;
}

const ByteWriter& EventPacker::pack(CatalogEncoder* catalog) {
  body_.clear();
  body_.number(size());
  body_.number(static_cast<std::uint64_t>(
      std::count_if(tables_.begin(), tables_.end(), [](const auto& table) { return !table.empty(); })));
  for (std::size_t kind = 0; kind < tables_.size(); ++kind) {
    if (!tables_[kind].empty()) write_table(kind, catalog);
  }
  write_references();
  write_times();
  return body_;
}

void EventPacker::clear() {
  for (auto& table : tables_) table.clear();
  uses_.clear();
  times_.clear();
}

void EventPacker::write_table(std::size_t kind, CatalogEncoder* catalog) {
  const EventSchema& schema = layouts_[kind];
  values_.resize(tables_[kind].size());
  const EventWords varying = varying_bits(tables_[kind]);
  body_.number(schema.code);
  body_.number(values_.size());
  body_.number(schema.fields.size());
  for (const EventField& field : schema.fields) {
    // A constant column is stored alike whatever its length.
    const std::span values(values_.data(), varies(field, varying) ? values_.size() : 1);
    field.load(tables_[kind], values);
    if (catalog != nullptr) catalog->translate(field.type, values);
    body_.number(field.column);
    write_column(values, body_);
  }
}

/// A shape's first use names only its table, since rows are in order of first use. A later one names the row.
void EventPacker::write_references() {
  std::array<std::int64_t, std::variant_size_v<Payload>> table_number{};
  std::array<std::int64_t, std::variant_size_v<Payload>> first_row{};
  std::int64_t tables = 0;
  std::int64_t rows = 0;
  for (std::size_t kind = 0; kind < tables_.size(); ++kind) {
    if (tables_[kind].empty()) continue;
    table_number[kind] = tables++;
    first_row[kind] = rows;
    rows += static_cast<std::int64_t>(tables_[kind].size());
  }
  values_.resize(size());
  std::transform(uses_.begin(), uses_.end(), values_.begin(), [&](Use use) {
    return use.first ? table_number[use.kind] : tables + first_row[use.kind] + use.row;
  });
  write_column(values_, body_);
}

void EventPacker::write_times() {
  Nanos previous = times_.front();
  body_.number(static_cast<std::uint64_t>(previous.count()));
  for (std::size_t index = 0; index < size(); ++index) {
    values_[index] = (times_[index] - previous).count();
    previous = times_[index];
  }
  write_column(values_, body_);
}

}  // namespace tsuite::recording
