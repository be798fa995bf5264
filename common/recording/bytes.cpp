#include "common/recording/bytes.hpp"

#include <fmt/core.h>

namespace tsuite::recording {

void ByteWriter::number(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) bytes_.push_back(static_cast<char>(value | 0x80U));
  bytes_.push_back(static_cast<char>(value));
}

void ByteWriter::signed_number(std::int64_t value) {
  const std::uint64_t doubled = static_cast<std::uint64_t>(value) << 1U;
  number(value < 0 ? ~doubled : doubled);
}

void ByteWriter::word(std::uint32_t value) {
  for (unsigned shift = 0; shift < 32; shift += 8) bytes_.push_back(static_cast<char>(value >> shift));
}

void ByteWriter::text(std::string_view value) {
  number(value.size());
  bytes_.append(value);
}

char* ByteWriter::extend(std::size_t size) {
  bytes_.resize(bytes_.size() + size);
  return bytes_.data() + bytes_.size() - size;
}

void ByteWriter::clear() {
  bytes_.clear();
  cuts_.clear();
}

std::uint64_t ByteReader::number(std::uint64_t most) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take(1)[0]);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte >= 0x80) continue;
    if (value > most) throw Damage(fmt::format("the number {} is past its limit of {}", value, most));
    return value;
  }
  throw Damage("a number is too long");
}

std::int64_t ByteReader::signed_number() {
  const std::uint64_t folded = number();
  return static_cast<std::int64_t>((folded & 1U) != 0 ? ~(folded >> 1U) : folded >> 1U);
}

std::uint32_t ByteReader::word() {
  std::uint32_t value = 0;
  unsigned shift = 0;
  for (const char byte : take(4)) {
    value |= std::uint32_t{static_cast<std::uint8_t>(byte)} << shift;
    shift += 8;
  }
  return value;
}

std::string_view ByteReader::take(std::size_t size) {
  if (size > rest_.size()) throw Damage("a value runs past the end of its chunk");
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

}  // namespace tsuite::recording
