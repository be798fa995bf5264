// A column of integers: its least value, then what each adds to that, one byte plane after another.
// Planes keep the noisy low bytes apart from the high ones, which compress to almost nothing.
#pragma once

#include <cstdint>
#include <span>

#include "common/recording/bytes.hpp"

namespace tsuite::recording {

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
