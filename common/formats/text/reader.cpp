// Reads the text of ftrace, trace-cmd report, systrace and perf script.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/formats/input.hpp"
#include "common/formats/readers.hpp"
#include "common/formats/text/event_builder.hpp"

namespace tsuite {
namespace text {
namespace {

/// The lines of a text file, whatever an editor or a ticket system has done to them.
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

constexpr std::size_t chunk_size = 64 * limits::kib;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view no_break_space = "\xc2\xa0";

void append_utf8(std::uint32_t code, std::string& text) {
  const unsigned following = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  text += static_cast<char>(following == 0 ? code : 0xff80U >> following | code >> (6 * following));
  for (unsigned left = following; left > 0; --left)
    text += static_cast<char>(0x80U | (code >> (6 * (left - 1)) & 0x3fU));
}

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

/// How far into a file its first event may be. A systrace page begins with megabytes of viewer.
constexpr std::uint64_t longest_preamble = 32 * limits::mib;

bool opens_page(std::string_view line) {
  line = trim(line);
  return line.starts_with("<!DOCTYPE") || line.starts_with("<!doctype") || line.starts_with("<html");
}

/// An event whose clock is a count has no decimal point in its time.
bool has_counted_time(std::string_view line) {
  Match match;
  return line.size() < 512 && (match(line, "%s [%d] %w %d: %w") || match(line, "%s [%d] %d: %w"));
}

class Reader final : public FileSource {
 public:
  Reader(std::unique_ptr<Input> input, ReadOptions options, Catalog& catalog)
      : FileSource(std::move(input), catalog), options_(std::move(options)) {
    find_first_event();
  }

 private:
  void find_first_event();
  void survey();
  [[noreturn]] void refuse(bool counted_time) const;
  std::optional<std::string_view> next_line();
  void read_line(std::string_view line);
  void read_other_line(std::string_view line);
  bool fill() override;
  std::vector<Warning> finish() override;

  ReadOptions options_;
  LineReader lines_{*input_};
  EventBuilder builder_{options_, info_, catalog_};
  bool in_page_ = false;
  bool in_trace_ = true;  // as opposed to the rest of the page
  bool has_header_ = false;
  bool ended_ = false;
  std::uint64_t line_number_ = 0;
  std::uint64_t bad_lines_ = 0;
  std::uint64_t first_bad_line_ = 0;
  std::uint64_t last_bad_line_ = 0;  // A long line comes in pieces.
};

std::optional<std::string_view> Reader::next_line() {
  if (!lines_.cut()) ++line_number_;
  std::optional<std::string_view> line = lines_.next();
  // Early systrace pages hold the trace in a JavaScript string.
  if (line && in_page_ && line->ends_with("\\n\\")) line->remove_suffix(3);
  return line;
}

void Reader::find_first_event() {
  bool counted_time = false;
  while (const std::optional<std::string_view> line = next_line()) {
    if (const std::optional<EventLine> event = parse_event_line(*line); event && in_trace_) {
      if (event->from_perf || info_.format.empty())
        info_.format = event->from_perf ? "perf script text" : "ftrace text";
      if (in_page_) info_.format = "systrace page";
      survey();
      lines_.put_back();
      if (!lines_.cut()) --line_number_;
      return;
    }
    if (opens_page(*line)) {
      in_page_ = true;
      in_trace_ = false;
    }
    counted_time = counted_time || (line_number_ < 1000 && has_counted_time(*line));
    read_other_line(*line);
    if (input_->offset() > longest_preamble) refuse(counted_time);
  }
  if (!has_header_ || bad_lines_ != 0) refuse(counted_time);
  info_.format = "ftrace text";
}

void Reader::refuse(bool counted_time) const {
  if (counted_time) {
    throw Error(input_->name() + " was traced with a clock that does not count seconds",
                "trace again after: echo mono > /sys/kernel/tracing/trace_clock");
  }
  if (has_header_) {
    throw Error(input_->name() + " is ftrace text, but has no events that tsuite can read",
                "trace events with the `nop` tracer, and leave the option `context-info` on");
  }
  const std::string damage = input_->damage();
  throw Error(
      input_->name() + (damage.empty() ? " is not a trace" : " cannot be read: " + damage),
      "tsuite reads its recordings, perf.data, trace.dat, and the text of ftrace, trace-cmd and perf script");
}

void Reader::survey() {
  for (const std::string_view line : split(lines_.look_ahead(), '\n')) {
    if (const std::optional<EventLine> event = parse_event_line(trim(line))) builder_.survey(*event);
  }
}

void Reader::read_line(std::string_view line) {
  const std::optional<EventLine> event = in_trace_ ? parse_event_line(line) : std::nullopt;
  // A last line that was cut in its event's name would pass for another event.
  const bool stump = event && lines_.cut() && event->body.empty();
  if (!event || stump || !builder_.add_event(*event)) read_other_line(line);
}

void Reader::read_other_line(std::string_view line) {
  if (line.empty()) return;
  if (in_page_ && line.find("</script>") != std::string_view::npos) in_trace_ = false;
  if (in_page_ && line.find("class=\"trace-data\"") != std::string_view::npos) {
    in_trace_ = true;
    return;
  }
  // Other blocks of a page's data hold JSON or a list of processes.
  if (in_page_ && (trim(line).starts_with('{') || line.starts_with("PROCESS DUMP"))) in_trace_ = false;
  if (builder_.add_frame(line)) return;
  if (const std::optional<Remark> remark = parse_remark(line, info_)) {
    if (remark->kind == Remark::Kind::tracer) has_header_ = in_trace_ = true;
    builder_.add_remark(*remark);
  } else if (in_trace_ && std::exchange(last_bad_line_, line_number_) != line_number_ && bad_lines_++ == 0) {
    first_bad_line_ = line_number_;
  }
}

bool Reader::fill() {
  ReorderBuffer& events = builder_.events;
  while (!batch_.full()) {
    while (!ended_ && (!events.full() || builder_.awaits_frames_for(events.front()))) {
      const std::optional<std::string_view> line = next_line();
      ended_ = !line;
      if (line) {
        read_line(*line);
      } else {
        builder_.finish();
      }
    }
    if (events.empty()) return false;
    Event event = events.pop();
    if (is_traced(event)) advance(static_cast<std::uint64_t>(event.time.count()));
    batch_.advance(static_cast<std::uint64_t>(event.time.count()));
    event.time = batch_.now();
    see_cpu(event.cpu);
    batch_.add(event.cpu, event.tid) = event;
  }
  return true;
}

std::vector<Warning> Reader::finish() {
  std::vector<Warning> doubts;
  count_doubt(doubts, "unparsed_lines", bad_lines_, first_bad_line_);
  count_doubt(doubts, "switches_without_cpu", builder_.switches_without_cpu);
  count_doubt(doubts, "deep_stacks", builder_.stack_lines.cut_short, limits::stack_depth);
  if (builder_.bodies.states_shifted()) doubts.push_back(doubt("shifted_states"));
  return append(doubts, builder_.symbolizer.doubts());
}

}  // namespace
}  // namespace text

std::unique_ptr<Source> open_text_trace(std::unique_ptr<Input> input, const ReadOptions& options,
                                        Catalog& catalog) {
  return std::make_unique<text::Reader>(std::move(input), options, catalog);
}

}  // namespace tsuite
