#include "common/formats/text/line_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/utf8.hpp"

namespace tsuite::text {
namespace {

constexpr std::size_t chunk_size = 64 * limits::kib;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view no_break_space = "\xc2\xa0";

std::string_view without_mark(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

}  // namespace

LineReader::LineReader(Input& input, std::size_t longest_line) : input_(input), longest_line_(longest_line) {
  const std::string_view start = as_text(input.peek(4));
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    utf16_ = ByteOrder{start[0] == '\xfe'};
  } else if (start.size() == 4 && (start[0] == 0) != (start[1] == 0) && (start[0] == 0) == (start[2] == 0) &&
             (start[1] == 0) == (start[3] == 0)) {
    utf16_ = ByteOrder{start[0] == 0};
  }
  read_more();
  if (JsonTrace::opens_object(without_mark(buffer_))) {
    json_.emplace();
    unwrap_json(0);
  } else if (buffer_.find('\n') == std::string::npos && buffer_.find('\r') != std::string::npos) {
    ending_ = '\r';
  }
}

void LineReader::append_utf16(ByteSpan bytes) {
  ByteCursor cursor(bytes, *utf16_);
  std::u16string units;
  while (cursor.rest().size() >= 2) units += static_cast<char16_t>(cursor.u16());
  const bool ends_in_a_pair = bytes.size() == chunk_size && is_high_surrogate(units.back());
  if (ends_in_a_pair) units.pop_back();
  buffer_ += to_utf8(units);
  input_.skip(bytes.size() - (ends_in_a_pair ? 2 : 0));
}

void LineReader::unwrap_json(std::size_t from) {
  const std::string wrapped = buffer_.substr(from);
  buffer_.resize(from);
  json_->unwrap(wrapped, buffer_);
}

bool LineReader::read_more() {
  buffer_.erase(0, last_);
  begin_ -= std::exchange(last_, 0);
  const std::size_t held = buffer_.size();
  const ByteSpan bytes = input_.peek(chunk_size);
  if (utf16_) {
    append_utf16(bytes);
  } else {
    buffer_ += as_text(bytes);
    input_.skip(bytes.size());
  }
  if (json_) unwrap_json(held);
  return !bytes.empty();
}

std::optional<std::string_view> LineReader::next() {
  last_ = begin_;
  std::size_t end = buffer_.find(ending_, begin_);
  while (end == std::string::npos && buffer_.size() - begin_ <= longest_line_ && read_more()) {
    end = buffer_.find(ending_, begin_);
  }
  if (begin_ == buffer_.size()) return std::nullopt;
  cut_ = end == std::string::npos;
  const std::string_view line = std::string_view(buffer_).substr(begin_, cut_ ? end : end - begin_);
  begin_ = cut_ ? buffer_.size() : end + 1;
  return tidy(line);
}

inline std::string_view LineReader::tidy(std::string_view line) {
  // Files that were joined with cat have a mark at each seam.
  line = without_mark(line);
  // The last is the end-of-file mark of DOS.
  line = line.substr(0, line.find_last_not_of(" \t\r\x1a") + 1);
  if (line.find(no_break_space) == std::string_view::npos) return line;
  // Web pages keep columns aligned with no-break spaces.
  mended_.clear();
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool is_space = line.substr(at).starts_with(no_break_space);
    mended_ += is_space ? ' ' : line[at];
    at += is_space ? 1 : 0;
  }
  mended_.resize(mended_.find_last_not_of(' ') + 1);
  return mended_;
}

std::vector<std::string> LineReader::look_ahead(std::size_t most) {
  while (buffer_.size() - last_ < limits::line_size && read_more()) continue;
  std::vector<std::string> lines;
  for (std::size_t at = last_; at < buffer_.size() && lines.size() < most;) {
    const std::size_t end = std::min(buffer_.find(ending_, at), buffer_.size());
    const std::string_view line = tidy(std::string_view(buffer_).substr(at, end - at));
    if (!line.empty()) lines.emplace_back(line);
    at = end + 1;
  }
  return lines;
}

void check_understood(const std::string& file_name, std::uint64_t understood, std::uint64_t rejected,
                      std::uint64_t first_rejected, const char* hint) {
  constexpr std::uint64_t always_forgiven = 7;
  if (rejected <= std::max(understood, always_forgiven)) return;
  throw Error(
      fmt::format(
          "most of {} was not understood: {} lines, against {} that could be read; the first is line {}",
          file_name, rejected, understood, first_rejected),
      hint);
}

}  // namespace tsuite::text
