// Catalog chunks. A file numbers its names, frames, stacks and calls itself, each from 1 in order of use.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "common/event/catalog.hpp"
#include "common/recording/bytes.hpp"
#include "common/recording/format.hpp"
#include "common/recording/schema.hpp"

namespace tsuite::recording {

enum class EntryType : std::uint8_t { name, frame, stack, call };
/// A list of ids for each type of entry.
using IdLists = std::array<std::vector<std::uint32_t>, 4>;

class CatalogEncoder {
 public:
  explicit CatalogEncoder(const Catalog& catalog) : catalog_(catalog) {}

  /// Turns the catalog's ids into the file's, and adds an entry for each that is new. Other values stay.
  void translate(EventField::Type type, std::span<std::int64_t> values);
  /// The bodies of the chunks that hold the new entries.
  const std::vector<ByteWriter>& pending() const { return pending_; }
  /// Whether a reader will accept all of the entries so far.
  bool within_limit() const { return cost_ <= max_catalog_size; }
  /// The pending entries were written; or were not, and are to be forgotten.
  void commit();
  void roll_back();

 private:
  std::uint32_t encode(NameId id);
  std::uint32_t encode(FrameId id);
  std::uint32_t encode(StackId id);
  std::uint32_t encode(CallId id);
  template <typename Describe>
  std::uint32_t file_id(EntryType type, std::uint32_t id, Describe describe);
  std::uint32_t add_entry(EntryType type, std::uint32_t id, const ByteWriter& body);

  const Catalog& catalog_;
  IdLists file_ids_;     // by the catalog's id; 0 if not yet in the file
  IdLists uncommitted_;  // the catalog's ids of the pending entries
  std::array<std::uint32_t, 4> counts_{};
  std::vector<ByteWriter> pending_;
  std::size_t cost_ = 0;
  std::size_t committed_cost_ = 0;
};

class CatalogDecoder {
 public:
  explicit CatalogDecoder(Catalog& catalog) : catalog_(catalog) {}

  /// Interns the entries of a chunk. Throws Damage.
  void read(std::string_view chunk, Skipped& skipped);
  /// The catalog's id for each of the file's; empty for a field that holds no id.
  std::span<const std::uint32_t> ids(EventField::Type type) const;

 private:
  template <typename Id>
  Id read_id(EntryType type, ByteReader& in) const;
  std::uint32_t read_entry(EntryType type, ByteReader& in);
  FrameId read_frame(ByteReader& in);
  StackId read_stack(ByteReader& in);
  CallId read_call(ByteReader& in);

  Catalog& catalog_;
  IdLists ids_{{{0}, {0}, {0}, {0}}};
  std::size_t cost_ = 0;
};

}  // namespace tsuite::recording
