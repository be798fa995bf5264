// The lines of a text file, whatever an editor or a ticket system has done to them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/formats/input.hpp"

namespace tsuite::text {

/// Takes UTF-8 and UTF-16, with or without a byte-order mark, and lines that end in LF, CRLF or CR.
class LineReader {
 public:
  explicit LineReader(Input& input);

  /// Without its ending, and valid until the next call. A line past the limit comes in pieces.
  std::optional<std::string_view> next();
  /// Whether the file ended in the last line, before its ending.
  bool cut() const { return cut_; }
  /// Some of the text from the last line on, without taking it. That line is no longer valid.
  std::string_view look_ahead();
  /// Makes next() give the last line again.
  void put_back() { begin_ = last_; }

 private:
  bool read_more();
  void append_utf16(ByteSpan bytes);

  Input& input_;
  std::optional<ByteOrder> utf16_;
  char ending_ = '\n';
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t last_ = 0;
  std::string mended_;
  bool cut_ = false;
};

}  // namespace tsuite::text
