#include "common/symbols/runtimes/node/v8_heap.hpp"

#include <algorithm>
#include <vector>

#include "common/base/utf8.hpp"

namespace tsuite::node {
namespace {

/// Each read, and each page of it, is charged about five times what it takes.
constexpr Nanos price = 10_us;
constexpr std::size_t page_size = 4096;

constexpr std::uint32_t map_type = 12;
constexpr std::size_t most_maps = 4096;
constexpr std::size_t longest_text = 1024;
constexpr std::size_t largest_array = 1U << 20U;
constexpr int most_pieces = 64;

// A string's type holds its form and its width.
constexpr std::uint16_t first_other_type = 128;
constexpr std::uint16_t form_mask = 7;
constexpr std::uint16_t narrow_bit = 8;
constexpr std::uint16_t uncached_bit = 16;
enum class Form : std::uint8_t { flat = 0, joined = 1, external = 2, slice = 3, alias = 5 };
constexpr std::uint32_t string_length = 12;
constexpr std::uint32_t string_first = 16;
constexpr std::uint32_t string_second = 24;

}  // namespace

std::size_t V8Heap::read(std::uint64_t address, std::span<std::byte> into) {
  const Nanos now = monotonic_now();
  if (!pacer_.affords(now)) {
    ++refusals_;
    return 0;
  }
  pacer_.charge({now, now + price * static_cast<std::int64_t>(1 + into.size() / page_size)});
  return process_.read(address, into);
}

Tagged V8Heap::field(Tagged object, std::uint64_t offset) {
  Tagged value;
  const auto bytes = std::as_writable_bytes(std::span(&value, 1));
  return object.is_object() && read(object.address() + offset, bytes) == bytes.size() ? value : Tagged();
}

std::optional<ObjectType> V8Heap::type_in_map(Tagged map) {
  if (!map.is_object()) return std::nullopt;
  if (const auto known = types_.find(map.bits); known != types_.end()) return known->second;
  // The map of the maps that matter here is its own map, which other bytes hardly ever are.
  const Tagged map_of_maps = field(map, 0);
  if (!map_of_maps.is_object() || field(map_of_maps, 0) != map_of_maps) return std::nullopt;
  const Tagged type = field(map, map_type);
  if (type.bits == 0) return std::nullopt;
  if (types_.size() == most_maps) types_.clear();
  return types_[map.bits] = ObjectType{static_cast<std::uint16_t>(type.bits)};
}

std::optional<Object> V8Heap::object(Tagged pointer) {
  Object found{.self = pointer};
  if (!pointer.is_object() || read(pointer.address(), found.bytes) < array_data) return std::nullopt;
  const auto type = type_in_map(found.field(0));
  if (!type) return std::nullopt;
  found.type = *type;
  return found;
}

std::optional<Object> V8Heap::object(Tagged pointer, ObjectType type) {
  const auto found = object(pointer);
  return found && found->type == type ? found : std::nullopt;
}

std::string V8Heap::byte_array(Tagged pointer) {
  const auto array = object(pointer);
  const auto length = static_cast<std::size_t>(array ? array->field(array_length).integer().value_or(0) : 0);
  std::string bytes(length <= largest_array ? length : 0, '\0');
  const auto into = std::as_writable_bytes(std::span(bytes));
  return !bytes.empty() && read(pointer.address() + array_data, into) == length ? bytes : "";
}

bool V8Heap::append_characters(std::uint64_t address, bool narrow, std::uint32_t count,
                               std::u16string& text) {
  const std::size_t before = text.size();
  if (!narrow) {
    text.resize(before + count);
    const auto into = std::as_writable_bytes(std::span(text).subspan(before));
    return read(address, into) == into.size();
  }
  std::vector<std::uint8_t> latin(count);
  if (read(address, std::as_writable_bytes(std::span(latin))) != count) return false;
  text.append(latin.begin(), latin.end());
  return true;
}

bool V8Heap::append_string(Tagged pointer, std::uint32_t from, std::uint32_t count, int& pieces_left,
                           std::u16string& text) {
  if (count == 0) return true;
  const auto string = --pieces_left >= 0 ? object(pointer) : std::nullopt;
  if (!string || raw(string->type) >= first_other_type ||
      std::uint64_t{from} + count > string->field<std::uint32_t>(string_length))
    return false;
  const std::uint16_t type = raw(string->type);
  const bool narrow = (type & narrow_bit) != 0;
  const std::uint64_t skipped = std::uint64_t{from} * (narrow ? 1 : 2);
  const Tagged first = string->field(string_first);
  const Tagged second = string->field(string_second);
  switch (static_cast<Form>(type & form_mask)) {
    case Form::flat:
      return append_characters(pointer.address() + string_first + skipped, narrow, count, text);
    case Form::external:
      return (type & uncached_bit) == 0 && append_characters(second.bits + skipped, narrow, count, text);
    case Form::alias: return append_string(first, from, count, pieces_left, text);
    case Form::slice:
      return append_string(first, from + static_cast<std::uint32_t>(second.integer().value_or(0)), count,
                           pieces_left, text);
    case Form::joined: {
      const auto length = static_cast<std::uint32_t>(field(first, string_length).bits);
      const std::uint32_t in_first = std::min(count, length - std::min(from, length));
      return append_string(first, from, in_first, pieces_left, text) &&
             append_string(second, from + in_first - length, count - in_first, pieces_left, text);
    }
  }
  return false;
}

std::optional<std::u16string> V8Heap::string(Tagged pointer, std::size_t most) {
  const auto string = object(pointer);
  if (!string || raw(string->type) >= first_other_type) return std::nullopt;
  const auto length = string->field<std::uint32_t>(string_length);
  std::u16string text;
  int pieces_left = most_pieces;
  if (length > most || !append_string(pointer, 0, length, pieces_left, text)) return std::nullopt;
  return text;
}

std::optional<std::string> V8Heap::text(Tagged pointer) {
  const auto units = string(pointer, longest_text);
  return units ? std::optional(to_utf8(*units)) : std::nullopt;
}

}  // namespace tsuite::node
