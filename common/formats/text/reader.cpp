// Reads the text of ftrace, trace-cmd report, systrace and perf script.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/formats/input.hpp"
#include "common/formats/readers.hpp"
#include "common/formats/stacks/stack_text.hpp"
#include "common/formats/text/event_builder.hpp"
#include "common/formats/text/line_reader.hpp"
#include "common/formats/text/perf_layout.hpp"

namespace tsuite {
namespace text {
namespace {

/// How far into a file its first event may be. A systrace page begins with megabytes of viewer.
constexpr std::uint64_t longest_preamble = 32 * limits::mib;

/// How many lines are looked at to tell a file's layout.
constexpr std::size_t telling_lines = 2000;

bool opens_page(std::string_view line) {
  line = trim(line);
  return line.starts_with("<!DOCTYPE") || line.starts_with("<!doctype") || line.starts_with("<html");
}

/// An event whose clock is a count has no decimal point in its time.
bool has_counted_time(std::string_view line) {
  Match match;
  return line.size() < 512 && (match(line, "%s [%d] %w %d: %w") || match(line, "%s [%d] %d: %w") ||
                               match(line, "%s-%d %w %d: %w"));
}

/// Where the zlib stream of `atrace -z` begins; 0 if there is none.
std::size_t start_of_compressed_atrace(Input& input) {
  const std::string_view start = as_text(input.peek(256));
  for (const std::string_view heading : {"TRACE:\n\x78", "TRACE:\r\n\x78"}) {
    const std::size_t at = start.find(heading);
    if (at == std::string_view::npos || at + heading.size() == start.size()) continue;
    // A zlib header is a multiple of 31.
    if ((0x7800 + static_cast<unsigned char>(start[at + heading.size()])) % 31 == 0)
      return at + heading.size() - 1;
  }
  return 0;
}

class Reader final : public FileSource {
 public:
  Reader(std::unique_ptr<Input> input, ReadOptions options, Catalog& catalog)
      : FileSource(std::move(input), catalog), options_(std::move(options)) {
    choose_layout();
    if (!perf_layout_) find_first_event();
  }

 private:
  void choose_layout();
  void find_first_event();
  void survey();
  [[noreturn]] void refuse(bool counted_time) const;
  void check_cpu(const EventLine& event) const;
  void check_line_sizes() const;
  std::optional<std::string_view> next_line();
  void read_line(std::string_view line);
  void read_perf_line(std::string_view line);
  bool add_event(const std::optional<EventLine>& event);
  void read_other_line(std::string_view line);
  void reject(std::uint64_t line_number);
  bool fill() override;
  std::vector<Warning> finish() override;

  ReadOptions options_;
  LineReader lines_{*input_};
  EventBuilder builder_{options_, info_, catalog_};
  std::optional<PerfLayout> perf_layout_;  // where it is not the usual one
  std::string held_line_;                  // a sample's, until a frame bears it out
  std::uint64_t held_line_number_ = 0;
  bool in_page_ = false;
  bool in_trace_ = true;  // as opposed to the rest of the page
  bool has_header_ = false;
  bool ended_ = false;
  std::uint64_t line_number_ = 0;
  std::uint64_t last_blank_line_ = 0;
  std::uint64_t event_lines_ = 0;
  std::uint64_t bad_lines_ = 0;
  std::uint64_t stray_frames_ = 0;  // of those
  std::uint64_t first_long_line_ = 0;
  std::uint64_t first_bad_line_ = 0;
  std::uint64_t last_bad_line_ = 0;  // A long line comes in pieces.
};

std::optional<std::string_view> Reader::next_line() {
  if (!lines_.cut()) ++line_number_;
  std::optional<std::string_view> line = lines_.next();
  if (line && line->size() > limits::line_size && first_long_line_ == 0) first_long_line_ = line_number_;
  // Early systrace pages hold the trace in a JavaScript string.
  if (line && in_page_ && line->ends_with("\\n\\")) line->remove_suffix(3);
  return line;
}

void Reader::choose_layout() {
  const std::vector<std::string> lines = lines_.look_ahead(telling_lines);
  if (std::any_of(lines.begin(), lines.end(), opens_page)) return;
  if (const StackFormat format = stack_format_of(lines);
      format == StackFormat::bpftrace || format == StackFormat::bcc) {
    throw Error(input_->name() + " holds the totals of stacks, and not events",
                "draw them with `tsuite flame`");
  }
  check_perf_lines(lines, input_->name());
  perf_layout_ = PerfLayout::guess(lines);
  if (!perf_layout_) return;
  info_.format = "perf script text";
  survey();
}

void Reader::find_first_event() {
  bool counted_time = false;
  while (const std::optional<std::string_view> line = next_line()) {
    if (const std::optional<EventLine> event = parse_event_line(*line); event && in_trace_) {
      if (event->from_perf || info_.format.empty())
        info_.format = event->from_perf ? "perf script text" : "ftrace text";
      if (in_page_) info_.format = "systrace page";
      if (lines_.is_json()) info_.format = "systrace JSON";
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
    if (!lines_.is_json() && input_->offset() > longest_preamble) refuse(counted_time);
  }
  if (!has_header_ || bad_lines_ != 0) refuse(counted_time);
  info_.format = "ftrace text";
}

void Reader::refuse(bool counted_time) const {
  if (counted_time && info_.format == "trace-cmd report text") {
    throw Error(input_->name() + " has raw timestamps, and does not say what they count",
                "read the trace.dat itself, or print it with `trace-cmd report -t`, without --raw-ts");
  }
  if (counted_time) {
    throw Error(input_->name() + " was traced with a clock that does not count seconds",
                "trace again after: echo mono > /sys/kernel/tracing/trace_clock");
  }
  if (has_header_) {
    throw Error(input_->name() + " is ftrace text, but has no events that tsuite can read",
                "trace events with the `nop` tracer, and leave the option `context-info` on");
  }
  const std::string damage = input_->damage();
  if (lines_.is_json() && damage.empty()) {
    throw Error(input_->name() + " is JSON without ftrace text under \"systemTraceEvents\"",
                "record again with system tracing on, or give tsuite the ftrace text itself");
  }
  throw Error(
      input_->name() + (damage.empty() ? " is not a trace" : " cannot be read: " + damage),
      "tsuite reads its recordings, perf.data, trace.dat, and the text of ftrace, trace-cmd and perf script");
}

void Reader::check_cpu(const EventLine& event) const {
  if (event.cpu != max_cpus) return;
  throw Error(
      fmt::format("line {} of {} names a CPU past the limit of {}", line_number_, input_->name(), max_cpus),
      "it is probably damaged: take that line out, or copy the file again");
}

/// The viewer and the other data of a systrace page have lines of any length.
void Reader::check_line_sizes() const {
  if (first_long_line_ == 0 || in_page_) return;
  throw Error(
      fmt::format("line {} of {} is longer than the limit of 1 MiB", first_long_line_, input_->name()),
      "no tracer writes such a line: take it out, or copy the file again");
}

void Reader::survey() {
  for (const std::string& line : lines_.look_ahead()) {
    if (perf_layout_ && (perf_layout_->needs_frames() || perf_layout_->is_frame(line))) continue;
    const std::optional<EventLine> event = perf_layout_ ? perf_layout_->parse(line) : parse_event_line(line);
    if (event) builder_.survey(*event);
  }
}

bool Reader::add_event(const std::optional<EventLine>& event) {
  if (event) check_cpu(*event);
  // A last line that was cut in its event's name would pass for another event.
  const bool added = event && !(lines_.cut() && event->body.empty()) && builder_.add_event(*event);
  event_lines_ += added ? 1U : 0U;
  return added;
}

void Reader::read_line(std::string_view line) {
  if (perf_layout_) return read_perf_line(line);
  if (!in_trace_ || !add_event(parse_event_line(line))) read_other_line(line);
}

void Reader::read_perf_line(std::string_view line) {
  if (line.empty() || line.starts_with('#') || is_source_line(line)) return read_other_line(line);
  if (perf_layout_->is_frame(line)) {
    const bool opens = perf_layout_->headless() ? last_blank_line_ + 1 == line_number_ || event_lines_ == 0
                                                : held_line_number_ != 0;
    if (opens && builder_.add_event(*perf_layout_->parse(held_line_))) ++event_lines_;
    held_line_number_ = 0;
    return read_other_line(line);
  }
  if (held_line_number_ != 0) reject(std::exchange(held_line_number_, 0));
  const std::optional<EventLine> event = perf_layout_->headless() ? std::nullopt : perf_layout_->parse(line);
  if (event && perf_layout_->needs_frames()) {
    check_cpu(*event);
    held_line_ = line;
    held_line_number_ = line_number_;
  } else if (!add_event(event)) {
    reject(line_number_);
  }
}

void Reader::reject(std::uint64_t line_number) {
  builder_.interrupt(last_blank_line_ + 1 == line_number);
  if (std::exchange(last_bad_line_, line_number) != line_number && bad_lines_++ == 0)
    first_bad_line_ = line_number;
}

void Reader::read_other_line(std::string_view line) {
  if (line.empty()) {
    last_blank_line_ = line_number_;
    return;
  }
  if (in_page_ && line.find("</script>") != std::string_view::npos) in_trace_ = false;
  if (in_page_ && line.find("class=\"trace-data\"") != std::string_view::npos) {
    in_trace_ = true;
    return;
  }
  // Other blocks of a page's data hold JSON or a list of processes.
  if (in_page_ && (trim(line).starts_with('{') || line.starts_with("PROCESS DUMP"))) in_trace_ = false;
  if ((event_lines_ != 0 && is_source_line(line)) || builder_.add_frame(line)) return;
  if (const std::optional<Remark> remark = parse_remark(line, info_)) {
    if (remark->kind == Remark::Kind::tracer) has_header_ = in_trace_ = true;
    builder_.add_remark(*remark);
  } else if (in_trace_) {
    stray_frames_ += is_indented_frame(line) && last_bad_line_ != line_number_ ? 1U : 0U;
    reject(line_number_);
  }
}

bool Reader::fill() {
  ReorderBuffer& events = builder_.events;
  while (!batch_.full()) {
    while (!ended_ && (!events.full() || builder_.awaits_frames_for(events.front()))) {
      const std::optional<std::string_view> line = next_line();
      check_line_sizes();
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
  if (held_line_number_ != 0) reject(held_line_number_);
  check_understood(input_->name(), event_lines_, bad_lines_ - stray_frames_, first_bad_line_,
                   "cut out what is not the trace, or give tsuite the perf.data or trace.dat itself");
  std::vector<Warning> doubts = perf_layout_ ? perf_layout_->doubts() : std::vector<Warning>();
  count_doubt(doubts, "events_without_time", builder_.events_without_time);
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
  if (const std::size_t start = text::start_of_compressed_atrace(*input); start != 0) {
    input->skip(start);
    input = Input::decompressed(std::move(input), Compression::zlib);
  }
  return std::make_unique<text::Reader>(std::move(input), options, catalog);
}

bool is_text_trace(Input& input) {
  if (text::start_of_compressed_atrace(input) != 0) return true;
  const std::unique_ptr<Input> start = Input::from_bytes(input.name(), input.peek(256 * limits::kib));
  text::LineReader reader(*start);
  const std::vector<std::string> lines = reader.look_ahead(text::telling_lines);
  if (reader.is_json() || (!lines.empty() && text::opens_page(lines.front()))) return true;
  if (text::stack_format_of(lines) != text::StackFormat::unknown) return false;
  return text::PerfLayout::guess(lines) || std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
           return line.starts_with("# tracer:") || line.starts_with("cpus=") || text::parse_event_line(line);
         });
}

}  // namespace tsuite
