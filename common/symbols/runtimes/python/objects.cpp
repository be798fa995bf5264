#include "common/symbols/runtimes/python/objects.hpp"

#include <algorithm>

#include "common/base/utf8.hpp"

namespace tsuite::python {
namespace {

constexpr std::uint64_t longest_text = 1024;
constexpr std::uint64_t most_items = 1024;

// These have not moved from 3.9 to 3.15.
constexpr std::uint64_t length_field = 16;
constexpr std::uint64_t type_name = 24;
constexpr std::uint64_t type_size = 32;
constexpr std::uint64_t type_flags = 168;
constexpr std::uint64_t type_dictionary_offset = 288;
constexpr std::uint64_t string_state = 32;
constexpr std::uint64_t bytes_contents = 32;
constexpr std::uint64_t tuple_contents = 24;  // until 3.13, which is all that is asked for
constexpr std::uint64_t dictionary_keys = 32;
constexpr std::uint64_t dictionary_values = 40;

constexpr std::uint64_t has_inline_values = 1U << 2U;
constexpr std::uint64_t has_managed_dictionary = 1U << 4U;

/// Where the entries of a PyDictKeysObject lie. They follow its indices.
struct Entries {
  std::uint64_t offset = 0;
  std::uint64_t count = 0;
  std::size_t words = 3;  // a hash, unless all keys are strings; then the key and the value
};

Entries entries_of(const Header& keys, int minor) {
  if (minor < 11) {
    const std::uint64_t slots = keys.at(8);
    return {40 + slots * (slots <= 0xff ? 1 : 2), keys.at(32)};
  }
  const unsigned index_bits = keys.at<std::uint8_t>(9) % 32U;
  return {32 + (std::uint64_t{1} << index_bits), keys.at(24), keys.at<std::uint8_t>(10) == 0 ? 3U : 2U};
}

}  // namespace

bool Objects::is_type(std::uint64_t type, std::string_view name) const {
  return process_.text(process_.pointer(type + type_name), name.size() + 1) == name;
}

std::optional<std::string> Objects::text(std::uint64_t address) const {
  const Header header(process_, address);
  const std::uint64_t length = header.at(length_field);
  const unsigned state = header.at<std::uint8_t>(string_state);
  const std::size_t width = state >> 2U & 7U;
  const bool compact = (state & 0x20U) != 0;
  const bool ascii = (state & 0x40U) != 0;
  if (!compact || length > longest_text || (width != 1 && width != 2 && width != 4)) return std::nullopt;
  const auto units =
      process_.bytes(address + (ascii ? layout_.ascii_text : layout_.other_text), length * width);
  if (!units || !is_type(header.at(type_field), "str")) return std::nullopt;
  return to_utf8(*units, width);
}

std::optional<std::string> Objects::bytes(std::uint64_t address, std::size_t most) const {
  const std::uint64_t length = process_.pointer(address + length_field);
  if (length > most || !is_a(address, "bytes")) return std::nullopt;
  return process_.bytes(address + bytes_contents, length);
}

std::vector<std::uint64_t> Objects::elements(std::uint64_t tuple, std::size_t most) const {
  return process_.words(tuple + tuple_contents, std::min(process_.pointer(tuple + length_field), most));
}

std::vector<Objects::Item> Objects::items(std::uint64_t keys, std::uint64_t values) const {
  const Entries entries = entries_of(Header(process_, keys), layout_.minor);
  const std::size_t count = std::min(entries.count, most_items);
  const std::vector<std::uint64_t> table = process_.words(keys + entries.offset, count * entries.words);
  const std::vector<std::uint64_t> apart = process_.words(values, values == 0 ? 0 : count);
  std::vector<Item> found;
  for (std::size_t index = 0; index < table.size() / entries.words; ++index) {
    const std::size_t last = (index + 1) * entries.words - 1;
    const Item item{table[last - 1], index < apart.size() ? apart[index] : table[last]};
    if (item.key != 0 && item.value != 0) found.push_back(item);
  }
  return found;
}

std::vector<Objects::Item> Objects::items(std::uint64_t dictionary) const {
  const Header header(process_, dictionary);
  const std::uint64_t values = header.at(dictionary_values);
  // From 3.13 a word of counts comes before the values.
  return items(header.at(dictionary_keys), values != 0 && layout_.minor >= 13 ? values + word_bytes : values);
}

// From 3.11 an instance has a dictionary only once something asks for it, and until then just its values.
std::vector<Objects::Item> Objects::attributes(std::uint64_t object) const {
  const std::uint64_t type = process_.pointer(object + type_field);
  const Header header(process_, type);
  if (layout_.minor < 11 || (header.at(type_flags) & has_managed_dictionary) == 0)
    return items(process_.pointer(object + header.at(type_dictionary_offset)));
  const std::uint64_t managed = process_.pointer(object - 3 * word_bytes);
  const auto with_shared_keys = [&](std::uint64_t values) {
    return items(process_.pointer(type + layout_.shared_keys), values);
  };
  if (layout_.minor == 12 && managed % 2 != 0) return with_shared_keys(managed + 1);
  if (managed != 0) return items(managed);
  if (layout_.minor == 11) return with_shared_keys(process_.pointer(object - 4 * word_bytes));
  if ((header.at(type_flags) & has_inline_values) == 0) return {};
  return with_shared_keys(object + header.at(type_size) + word_bytes);
}

}  // namespace tsuite::python
