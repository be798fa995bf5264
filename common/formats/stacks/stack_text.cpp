#include "common/formats/stacks/stack_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/base/strings.hpp"
#include "common/formats/stacks/parsers.hpp"
#include "common/formats/text/event_line.hpp"
#include "common/formats/text/line_reader.hpp"

namespace tsuite::text {
namespace {

constexpr const char* what_is_read =
    "a line should read \"main;work;read 1200\"; flame also takes traces, and the stacks of bpftrace and "
    "BCC, with their indentation";
constexpr const char* two_counts_hint =
    "with one file, --diff needs two counts on each line; or give two files";

void check_size(const Input& input) {
  if ((input.file() != nullptr ? input.file()->size() : input.offset()) <= limits::stack_text_size) return;
  throw Error(input.name() + " has more stacks than the limit of 1 GiB", "keep those that matter, with grep");
}

std::unique_ptr<StackParser> make_parser(StackFormat format, bool two_counts, StackSink& sink) {
  if (format != StackFormat::bpftrace && format != StackFormat::bcc) return folded_parser(sink, two_counts);
  if (two_counts) throw Error(sink.file_name + " has one count for each stack", two_counts_hint);
  return format == StackFormat::bcc ? bcc_parser(sink) : bpftrace_parser(sink);
}

}  // namespace

void StackSink::add(const CountedStack& stack) {
  check_depth(stack.frames.size());
  ++summary.stacks;
  take(stack);
}

void StackSink::reject() {
  if (summary.unreadable++ == 0) summary.first_unreadable = line_number;
}

void StackSink::check_depth(std::size_t frames) const {
  if (frames <= limits::stack_text_depth) return;
  throw Error(fmt::format("the stack at line {} of {} is deeper than the limit of {} frames", line_number,
                          file_name, limits::stack_text_depth),
              "leave that stack out, or cut it short");
}

std::optional<std::int64_t> parse_weight(std::string_view word) {
  // Whatever is past this is too heavy to add up, and must stay so without overflowing.
  constexpr std::int64_t too_heavy = Nanos::max().count() / 2;
  if (const auto exact = parse_integer<std::uint64_t>(word); exact && *exact < too_heavy / weight_per_count)
    return static_cast<std::int64_t>(*exact) * weight_per_count;
  double count = 0;
  const auto result = std::from_chars(word.data(), word.data() + word.size(), count);
  if (result.ec != std::errc() || result.ptr != word.data() + word.size()) return std::nullopt;
  if (!std::isfinite(count) || count < 0) return std::nullopt;
  const double weight = count * weight_per_count;
  return weight >= static_cast<double>(too_heavy) ? too_heavy : std::llround(weight);
}

std::string_view function_in(std::string_view frame) {
  const std::size_t blank = frame.find(' ');
  if (blank != std::string_view::npos && blank >= 6 &&
      parse_integer<std::uint64_t>(frame.substr(0, blank), 16)) {
    frame = trim(frame.substr(blank));
    if (frame.ends_with(')')) frame = frame.substr(0, std::min(frame.rfind(" (/"), frame.rfind(" ([")));
  }
  const std::size_t plus = frame.rfind('+');
  if (plus == std::string_view::npos || plus == 0) return frame;
  const std::string_view offset = frame.substr(plus + 1);
  const bool hexadecimal = offset.starts_with("0x");
  const bool is_number =
      parse_integer<std::uint64_t>(offset.substr(hexadecimal ? 2 : 0), hexadecimal ? 16 : 10).has_value();
  return is_number ? frame.substr(0, plus) : frame;
}

bool read_banner(std::string_view line, StackTextSummary& summary) {
  if (line.starts_with("Tracing ") && line.find(" time (us) ") != std::string_view::npos) summary.unit = "us";
  if (line.starts_with("Sampling at ")) summary.unit = "samples";
  const auto openings = {"#", "^C", "Attaching ", "Attached ", "Detaching", "Tracing ", "Sampling "};
  return std::any_of(openings.begin(), openings.end(),
                     [&](const char* opening) { return line.starts_with(opening); });
}

StackFormat stack_format_of(const std::vector<std::string>& lines) {
  std::size_t folded = 0;
  std::size_t bpftrace = 0;
  std::size_t bcc = 0;
  std::size_t events = 0;
  std::string_view above;
  for (const std::string& line : lines) {
    if (parse_event_line(line)) {
      ++events;
    } else if (is_folded_stack(line)) {
      ++folded;
    } else if (opens_bpftrace_entry(line)) {
      ++bpftrace;
    } else if (is_bcc_count(above, line)) {
      ++bcc;
    }
    above = line;
  }
  const std::size_t most = std::max({folded, bpftrace, bcc});
  if (most <= events) return StackFormat::unknown;
  return most == folded ? StackFormat::folded : (most == bpftrace ? StackFormat::bpftrace : StackFormat::bcc);
}

StackTextSummary read_stack_text(Input& input, const StackReading& reading,
                                 const std::function<void(const CountedStack&)>& take) {
  check_size(input);
  LineReader lines(input, limits::stack_line_size);
  const std::vector<std::string> start = lines.look_ahead(2000);
  const auto refuse = [&](const std::string& cause) {
    const std::string damage = input.damage();
    throw Error(input.name() + (damage.empty() ? cause : " cannot be read: " + damage),
                reading.two_counts ? two_counts_hint : what_is_read);
  };
  // In what is not text, any stack would be read by chance.
  std::string opening;
  for (std::size_t index = 0; index < start.size() && opening.size() < 256; ++index)
    opening += start[index].substr(0, 256);
  if (opening.find('\0') != std::string::npos) refuse(" is neither text nor a trace");

  StackSink sink{input.name(), take};
  const StackFormat format = reading.format != StackFormat::unknown ? reading.format : stack_format_of(start);
  const std::unique_ptr<StackParser> parser = make_parser(format, reading.two_counts, sink);
  while (std::optional<std::string_view> line = lines.next()) {
    ++sink.line_number;
    if (line->size() > limits::stack_line_size) {
      throw Error(
          fmt::format("line {} of {} is longer than the limit of 4 MiB", sink.line_number, input.name()),
          "a line is one stack: leave that one out, or shorten its names");
    }
    check_size(input);
    // Where a compressed file breaks off, so may the digits of a count.
    if (lines.cut() && !input.damage().empty()) break;
    for (std::size_t end = 0; !line->empty(); line->remove_prefix(std::min(end + 1, line->size()))) {
      end = std::min(line->find('\r'), line->size());
      if (!trim(line->substr(0, end)).empty()) parser->read(line->substr(0, end));
    }
  }
  parser->finish();
  const StackTextSummary& summary = sink.summary;
  if (summary.stacks == 0) refuse(start.empty() ? " is empty" : " holds no folded stacks");
  check_understood(input.name(), summary.stacks, summary.unreadable, summary.first_unreadable,
                   reading.two_counts ? two_counts_hint : what_is_read);
  return summary;
}

}  // namespace tsuite::text
