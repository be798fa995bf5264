#include "common/formats/text/line_reader.hpp"

#include <algorithm>

#include "common/base/limits.hpp"

namespace tsuite::text {
namespace {

constexpr std::size_t chunk_size = 64 * limits::kib;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view no_break_space = "\xc2\xa0";

void append_utf8(std::uint32_t code, std::string& text) {
  const unsigned following = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  text += static_cast<char>(following == 0 ? code : 0xff80U >> following | code >> (6 * following));
  for (unsigned left = following; left > 0; --left)
    text += static_cast<char>(0x80U | (code >> (6 * (left - 1)) & 0x3fU));
}

}  // namespace

LineReader::LineReader(Input& input) : input_(input) {
  const std::string_view start = as_text(input.peek(4));
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    utf16_ = ByteOrder{start[0] == '\xfe'};
  } else if (start.size() == 4 && (start[0] == 0) != (start[1] == 0) && (start[0] == 0) == (start[2] == 0) &&
             (start[1] == 0) == (start[3] == 0)) {
    utf16_ = ByteOrder{start[0] == 0};
  }
  read_more();
  if (std::count(buffer_.begin(), buffer_.end(), '\n') == 0 && buffer_.find('\r') != std::string::npos)
    ending_ = '\r';
}

void LineReader::append_utf16(ByteSpan bytes) {
  ByteCursor cursor(bytes, *utf16_);
  while (cursor.rest().size() >= 2) {
    std::uint32_t code = cursor.u16();
    if ((code & 0xfc00U) == 0xd800) {
      if (cursor.rest().empty() && bytes.size() == chunk_size) {
        input_.skip(bytes.size() - 2);  // The rest of the pair is in the next chunk.
        return;
      }
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (cursor.u16() & 0x3ffU);
    }
    append_utf8(code, buffer_);
  }
  input_.skip(bytes.size());
}

bool LineReader::read_more() {
  buffer_.erase(0, last_);
  begin_ -= std::exchange(last_, 0);
  const ByteSpan bytes = input_.peek(chunk_size);
  if (utf16_) {
    append_utf16(bytes);
  } else {
    buffer_ += as_text(bytes);
    input_.skip(bytes.size());
  }
  return !bytes.empty();
}

std::optional<std::string_view> LineReader::next() {
  last_ = begin_;
  std::size_t end = buffer_.find(ending_, begin_);
  while (end == std::string::npos && buffer_.size() - begin_ < limits::line_size && read_more()) {
    end = buffer_.find(ending_, begin_);
  }
  if (begin_ == buffer_.size()) return std::nullopt;
  cut_ = end == std::string::npos;
  std::string_view line = std::string_view(buffer_).substr(begin_, cut_ ? end : end - begin_);
  begin_ = cut_ ? buffer_.size() : end + 1;

  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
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
  return mended_;
}

std::string_view LineReader::look_ahead() {
  while (buffer_.size() - last_ < limits::line_size && read_more()) continue;
  return std::string_view(buffer_).substr(last_);
}

}  // namespace tsuite::text
