// The lines of a text file, whatever an editor or a ticket system has done to them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/limits.hpp"
#include "common/formats/input.hpp"
#include "common/formats/text/json_trace.hpp"

namespace tsuite::text {

/// Takes UTF-8 and UTF-16, with or without a byte-order mark, and lines that end in LF, CRLF or CR.
/// Of a JSON object, it gives the lines of the trace inside.
class LineReader {
 public:
  explicit LineReader(Input& input, std::size_t longest_line = limits::line_size);

  /// Without its ending, and valid until the next call. A line past the limit comes in pieces.
  std::optional<std::string_view> next();
  /// Whether the last line lacks its ending: the file ended in it, or it is a piece.
  bool cut() const { return cut_; }
  /// Some lines from the last one on, but for blank ones, without taking them. That line is no longer valid.
  std::vector<std::string> look_ahead(std::size_t most = SIZE_MAX);
  /// Makes next() give the last line again.
  void put_back() { begin_ = last_; }
  bool is_json() const { return json_.has_value(); }

 private:
  bool read_more();
  void append_utf16(ByteSpan bytes);
  void unwrap_json(std::size_t from);
  std::string_view tidy(std::string_view line);

  Input& input_;
  std::size_t longest_line_;
  std::optional<ByteOrder> utf16_;
  std::optional<JsonTrace> json_;
  char ending_ = '\n';
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t last_ = 0;
  std::string mended_;
  bool cut_ = false;
};

/// Throws Error if most lines were not understood, and they are too many for a title or a prompt.
void check_understood(const std::string& file_name, std::uint64_t understood, std::uint64_t rejected,
                      std::uint64_t first_rejected, const char* hint);

}  // namespace tsuite::text
