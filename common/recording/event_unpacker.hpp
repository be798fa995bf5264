// Reads events chunks back: see EventPacker.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/recording/bytes.hpp"
#include "common/recording/catalog_codec.hpp"
#include "common/recording/format.hpp"
#include "common/recording/schema.hpp"

namespace tsuite::recording {

/// Both calls throw Damage. Chunks must be given in time order.
class EventUnpacker {
 public:
  /// Without `catalog` the chunks are this process's own, and their ids need no translation.
  EventUnpacker(const CatalogDecoder* catalog, Skipped& skipped);

  /// `chunk` must last until next() has returned nothing.
  void open(std::string_view chunk);
  /// Some more of the chunk's events, valid until the next call; none at its end.
  std::span<const Event> next();

 private:
  /// Events and shapes are handled this many at a time, to stay in the first-level cache.
  static constexpr std::size_t batch_size = 256;

  struct BoundColumn {
    const EventField* field = nullptr;
    ColumnReader values;
  };

  void read_table(ByteReader& in, std::size_t most_rows);
  void fill_rows(const EventSchema& schema, std::span<const BoundColumn> columns, std::size_t first_row);
  void read_values(const BoundColumn& column, std::size_t from, std::span<Event> shapes,
                   std::span<std::uint8_t> unusable);
  std::size_t expand(std::size_t count);

  const CatalogDecoder* catalog_;
  Skipped& skipped_;
  std::vector<Event> shapes_;           // the rows of all tables; it never shrinks
  std::vector<std::uint8_t> unusable_;  // for each row: its events are skipped
  std::vector<std::uint32_t> row_of_;   // by reference
  std::size_t tables_ = 0;
  ColumnReader references_;
  ColumnReader steps_;
  std::size_t events_ = 0;
  std::size_t position_ = 0;
  std::uint64_t time_ = 0;
  std::vector<Event> batch_;
};

}  // namespace tsuite::recording
