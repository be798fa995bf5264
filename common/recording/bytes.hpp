// The numbers, texts and columns that chunks are made of.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.hpp"

namespace tsuite::recording {

/// Bytes that no writer would have made. The reader adds where they are.
class Damage : public Error {
 public:
  using Error::Error;
};

class ByteWriter {
 public:
  /// LEB128.
  void number(std::uint64_t value);
  /// Zigzag, then LEB128.
  void signed_number(std::int64_t value);
  /// Four bytes, lowest first.
  void word(std::uint32_t value);
  /// Its length, then its bytes.
  void text(std::string_view value);
  /// Room for `size` bytes, valid until the next call.
  char* extend(std::size_t size);
  /// What follows is unlike what came before, so it compresses better with statistics of its own.
  void cut() { cuts_.push_back(bytes_.size()); }
  void clear();

  std::string_view bytes() const { return bytes_; }
  const std::vector<std::size_t>& cuts() const { return cuts_; }

 private:
  std::string bytes_;
  std::vector<std::size_t> cuts_;
};

/// Each call throws Damage if the bytes run out or the value passes `most`.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number(std::uint64_t most = UINT64_MAX);
  std::int64_t signed_number();
  std::uint32_t word();
  std::string_view text(std::size_t most = SIZE_MAX) { return take(number(most)); }
  std::string_view take(std::size_t size);
  bool done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

/// A column of integers: its least value, then what each adds to that, one byte plane after another.
/// Planes keep the noisy low bytes apart from the high ones, which compress to almost nothing.
void write_column(std::span<const std::int64_t> values, ByteWriter& out);

/// A view of a column inside a chunk.
class ColumnReader {
 public:
  ColumnReader() = default;
  ColumnReader(ByteReader& in, std::size_t rows);

  /// Every row has the same value.
  bool constant() const { return width_ == 0; }
  /// The values from the row `first` on, which must all exist.
  void read(std::size_t first, std::span<std::int64_t> values) const;

 private:
  std::size_t rows_ = 0;
  std::uint64_t least_ = 0;
  std::size_t width_ = 0;
  const std::uint8_t* planes_ = nullptr;
};

}  // namespace tsuite::recording
