// Reads V8's objects. The collector may have moved any of them, so each is checked for its type.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <string>

#include "common/base/hash_map.hpp"
#include "common/base/pacer.hpp"
#include "common/base/units.hpp"
#include "common/base/value_in.hpp"
#include "common/symbols/runtimes/node/v8_layout.hpp"

namespace tsuite::node {

/// A word that is either a small integer or points to an object.
struct Tagged {
  std::uint64_t bits = 0;

  bool operator==(const Tagged&) const = default;
  bool is_object() const { return (bits & 1U) != 0; }
  /// The second bit marks a weak reference.
  std::uint64_t address() const { return bits & ~std::uint64_t{3}; }
  std::optional<std::int32_t> integer() const {
    if (static_cast<std::uint32_t>(bits) != 0) return std::nullopt;
    return static_cast<std::int32_t>(bits >> 32U);
  }
};

/// A copy of an object's first bytes.
struct Object {
  Tagged self;
  ObjectType type{};
  std::array<std::byte, 96> bytes{};

  /// Zero beyond the copy.
  template <typename Value = Tagged>
  Value field(std::size_t offset) const {
    return value_in<Value>(bytes, offset);
  }
};

class V8Heap {
 public:
  static constexpr std::uint32_t word = 8;
  static constexpr std::uint32_t array_length = 8;
  static constexpr std::uint32_t array_data = 16;

  V8Heap(RuntimeProcess& process, const V8Layout& layout) : process_(process), layout_(layout) {}

  const V8Layout& layout() const { return layout_; }
  Catalog& catalog() { return process_.catalog(); }

  /// Every read draws on an allowance, so that a hostile heap cannot take all of the tracer's time.
  std::size_t read(std::uint64_t address, std::span<std::byte> into);
  /// Whether the process has ended. Its last stacks are read after that.
  bool is_gone() { return !types_.empty() && !process_.get<std::uint8_t>(types_.begin()->first); }
  /// Of an object of any type, or of one that has moved and left its bytes behind. Zero if unreadable.
  Tagged field(Tagged object, std::uint64_t offset);
  std::optional<ObjectType> type_in_map(Tagged map);
  std::optional<Object> object(Tagged pointer);
  std::optional<Object> object(Tagged pointer, ObjectType type);

  /// The contents of an array of bytes; empty if it is none, or absurdly long.
  std::string byte_array(Tagged pointer);
  /// Nothing if it is no string, or longer than `most`.
  std::optional<std::u16string> string(Tagged pointer, std::size_t most);
  /// A short string, in UTF-8.
  std::optional<std::string> text(Tagged pointer);
  /// How many reads were not afforded. What was read across one of them is not to be kept.
  std::uint64_t refusals() const { return refusals_; }

 private:
  bool append_string(Tagged pointer, std::uint32_t from, std::uint32_t count, int& pieces_left,
                     std::u16string& text);
  bool append_characters(std::uint64_t address, bool narrow, std::uint32_t count, std::u16string& text);

  RuntimeProcess& process_;
  V8Layout layout_;
  HashMap<std::uint64_t, ObjectType> types_;  // by map
  Pacer pacer_{1, 2_s};
  std::uint64_t refusals_ = 0;
};

}  // namespace tsuite::node
