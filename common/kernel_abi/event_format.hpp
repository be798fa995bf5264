// A tracepoint's `format` file, as plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/kernel_abi/bytes.hpp"

namespace tsuite {

/// Where a field lies in a record. One that the format lacks has size 0, and reads as 0 or as empty.
struct Field {
  /// For a `located` or `relative` field, the record holds the data's offset and length.
  enum class Storage : std::uint8_t { in_place, located, relative };
  std::uint16_t offset = 0;
  std::uint16_t size = 0;
  Storage storage = Storage::in_place;
  bool is_signed = false;

  explicit operator bool() const { return size != 0; }
  std::size_t end() const { return std::size_t{offset} + size; }

  /// The record must reach end().
  std::uint64_t number(ByteSpan record, ByteOrder order) const {
    const std::byte* at = record.data() + offset;
    if (size == 4) return order.load<std::uint32_t>(at);
    if (size == 8) return order.load<std::uint64_t>(at);
    if (size == 1) return order.load<std::uint8_t>(at);
    return size == 2 ? order.load<std::uint16_t>(at) : 0;
  }
  /// The record must reach end(). Data that lies outside it reads as empty.
  ByteSpan data(ByteSpan record, ByteOrder order) const;
};

struct EventFormat {
  struct NamedField {
    enum class Type : std::uint8_t { number, address, text, array };
    std::string name;
    Field place;
    Type type = Type::number;
  };

  std::uint16_t id = 0;
  std::string system;
  std::string name;
  std::vector<NamedField> fields;  // the common ones first
  std::string print_format;

  Field field(std::string_view field_name) const;
  /// "name=value" for each of the event's own fields. The print format is a program, and is never run.
  std::string describe(ByteSpan record, ByteOrder order) const;
};

/// libtraceevent can crash on a damaged format: pass those of a file through screen_formats() first.
std::optional<EventFormat> parse_event_format(std::string_view system, std::string_view text);

struct FormatText {
  std::string system;
  std::string text;
};

/// Parses the formats in a child process, and removes those that crash or hang it. Returns how many.
std::size_t screen_formats(std::vector<FormatText>& formats);

}  // namespace tsuite
