// The numbers and texts that chunks are made of.
#pragma once

#include <cstdint>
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

}  // namespace tsuite::recording
