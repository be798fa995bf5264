#include "common/recording/bytes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "common/base/varint.hpp"
#include "common/kernel_abi/bytes.hpp"

namespace tsuite::recording {
namespace {

/// A shorter plane does not repay an entropy table of its own.
constexpr std::size_t shortest_separate_plane = 512;

/// Reads a plane for each of `Planes`, in one pass.
template <unsigned... Planes>
void gather(const std::uint8_t* bytes, std::size_t rows, std::uint64_t least,
            std::span<std::int64_t> values) {
  for (std::int64_t& value : values) {
    value = static_cast<std::int64_t>(least + ((std::uint64_t{bytes[Planes * rows]} << 8 * Planes) | ...));
    ++bytes;
  }
}

}  // namespace

void ByteWriter::number(std::uint64_t value) { append_varint(value, bytes_); }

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
  const std::optional<std::uint64_t> value = take_varint(rest_);
  if (!value) throw Damage("a number is cut short, or too long");
  if (*value > most) throw Damage(fmt::format("the number {} is past its limit of {}", *value, most));
  return *value;
}

std::int64_t ByteReader::signed_number() { return static_cast<std::int64_t>(unfold_sign(number())); }

std::uint32_t ByteReader::word() {
  return ByteOrder{.big = false}.load<std::uint32_t>(as_byte_span(take(4)).data());
}

std::string_view ByteReader::take(std::size_t size) {
  if (size > rest_.size()) throw Damage("a value runs past the end of its chunk");
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

void write_column(std::span<const std::int64_t> values, ByteWriter& out) {
  std::int64_t least = values.empty() ? 0 : values[0];
  std::int64_t most = least;
  for (const std::int64_t value : values) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const auto base = static_cast<std::uint64_t>(least);
  const auto width = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(most) - base) + 7) / 8;
  out.signed_number(least);
  out.number(width);
  for (unsigned shift = 0; shift < 8 * width; shift += 8) {
    if (values.size() >= shortest_separate_plane) out.cut();
    char* byte = out.extend(values.size());
    for (const std::int64_t value : values) {
      *byte++ = static_cast<char>((static_cast<std::uint64_t>(value) - base) >> shift);
    }
  }
}

ColumnReader::ColumnReader(ByteReader& in, std::size_t rows)
    : rows_(rows),
      least_(static_cast<std::uint64_t>(in.signed_number())),
      width_(in.number(8)),
      planes_(reinterpret_cast<const std::uint8_t*>(in.take(width_ * rows).data())) {}

void ColumnReader::read(std::size_t first, std::span<std::int64_t> values) const {
  if (constant()) return std::fill(values.begin(), values.end(), static_cast<std::int64_t>(least_));
  const std::uint8_t* bytes = planes_ + first;
  switch (width_) {
    case 1: return gather<0>(bytes, rows_, least_, values);
    case 2: return gather<0, 1>(bytes, rows_, least_, values);
    case 3: return gather<0, 1, 2>(bytes, rows_, least_, values);
    case 4: return gather<0, 1, 2, 3>(bytes, rows_, least_, values);
    case 5: return gather<0, 1, 2, 3, 4>(bytes, rows_, least_, values);
    case 6: return gather<0, 1, 2, 3, 4, 5>(bytes, rows_, least_, values);
    case 7: return gather<0, 1, 2, 3, 4, 5, 6>(bytes, rows_, least_, values);
    default: return gather<0, 1, 2, 3, 4, 5, 6, 7>(bytes, rows_, least_, values);
  }
}

}  // namespace tsuite::recording
