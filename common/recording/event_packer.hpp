// Builds the body of an events chunk. An event less its time is a shape, and a busy machine repeats few
// of them, so each is stored once, in the table of its kind. An event is then a reference and a time.
#pragma once

#include <cstdint>
#include <vector>

#include "common/recording/bytes.hpp"
#include "common/recording/catalog_codec.hpp"
#include "common/recording/schema.hpp"

namespace tsuite::recording {

class EventPacker {
 public:
  static constexpr std::size_t capacity = 32768;

  EventPacker();

  /// Takes events until it is full, and returns how many.
  std::size_t add(std::span<const Event> events);
  std::size_t size() const { return uses_.size(); }
  bool full() const { return size() == capacity; }
  /// Gives back the events, as if they had never been added.
  std::vector<Event> take_back();
  /// There must be events. Without `catalog` the ids stay as they are, for this process to read back.
  const ByteWriter& pack(CatalogEncoder* catalog);
  void clear();

 private:
  struct Use {
    std::uint16_t row = 0;
    std::uint8_t kind = 0;
    bool first = false;
  };

  /// Where a shape may be. A wrong guess only stores the shape again.
  struct Guess {
    std::uint16_t tag = 0;  // the low bits of its hash, which spare a look at the row
    std::uint16_t row = 0;
  };

  Use find_shape(const Event& event);
  void write_table(std::size_t kind, CatalogEncoder* catalog);
  void write_references();
  void write_times();

  std::span<const EventSchema> layouts_ = schemas();
  std::vector<std::vector<Event>> tables_;  // the shapes of each kind
  std::vector<Guess> guesses_;              // by the high bits of the hash
  std::vector<Use> uses_;
  std::vector<Nanos> times_;
  Nanos latest_;
  std::vector<std::int64_t> values_;
  ByteWriter body_;
};

}  // namespace tsuite::recording
