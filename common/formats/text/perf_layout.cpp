#include "common/formats/text/perf_layout.hpp"

#include <algorithm>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/base/strings.hpp"
#include "common/event/doubt_table.hpp"
#include "common/formats/text/stack_lines.hpp"
#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite::text {
namespace {

bool has_chains(const std::vector<std::string>& lines) {
  return std::adjacent_find(lines.begin(), lines.end(), [](std::string_view above, std::string_view line) {
           return is_indented_frame(line) || (above.ends_with(':') && is_frame_with_module(line));
         }) != lines.end();
}

bool lacks_event(const EventLine& line) {
  return line.from_perf && !line.has_colon && !line.event.starts_with("PERF_");
}

std::optional<EventLine> parse_usual_line(std::string_view text) {
  const std::optional<EventLine> line = parse_event_line(text);
  return line && lacks_event(*line) ? std::nullopt : line;
}

}  // namespace

template <typename Parser>
PerfLayout::Fit PerfLayout::fit(const std::vector<std::string>& lines, Parser parser) const {
  Fit result;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string& text = lines[index];
    if (text.starts_with('#') || is_frame(text) || is_source_line(text)) continue;
    ++result.tried;
    const std::optional<EventLine> line = parser(text);
    if (!line) continue;
    // Without chains perf pads a name on its left, unlike a table of names and counts.
    if (!chains_ && line->event == unnamed_event && line->comm && !text.starts_with(' ')) continue;
    const bool known = find_tracepoint(line->short_name()).kind != Tracepoint::Kind::other;
    const bool framed = chains_ ? index + 1 < lines.size() && is_frame(lines[index + 1])
                                : find_instruction(text) != text.npos;
    ++result.parsed;
    result.named += line->comm.value_or("").empty() && line->from_perf ? 0U : 1U;
    result.convincing += known || framed ? 1U : 0U;
    result.tracepoints += known ? 1U : 0U;
  }
  return result;
}

std::optional<PerfLayout> PerfLayout::guess(const std::vector<std::string>& lines) {
  const auto from_ftrace = [](std::string_view text) {
    const std::optional<EventLine> line = parse_event_line(text);
    return text.starts_with("# tracer:") || text.starts_with("cpus=") ||
           (line && !line->from_perf && line->cpu != no_cpu && !line->period &&
            line->event.find(':') == std::string_view::npos && line->has_colon);
  };
  if (std::any_of(lines.begin(), lines.end(), from_ftrace)) return std::nullopt;

  PerfLayout layout;
  layout.chains_ = has_chains(lines);
  const Fit usual = layout.fit(lines, parse_usual_line);
  if (usual.named != 0 && usual.parsed == usual.tried) return std::nullopt;
  // A layout with fewer columns also reads some lines that have more, so it must read clearly more of them.
  Fit best = usual.named != 0 ? usual : Fit();
  bool found = false;
  for (const bool time : {true, false}) {
    for (const bool event : {true, false}) {
      for (const bool ids : {true, false}) {
        const PerfFields fields{ids, time, event};
        const Fit next =
            layout.fit(lines, [&](std::string_view text) { return parse_perf_line(text, fields); });
        if (next.convincing <= best.convincing + best.convincing / 8) continue;
        if (best.parsed > next.parsed || (usual.named != 0 && !time)) continue;
        if (!time && !event && next.convincing * 2 < next.tried) continue;
        best = next;
        layout.fields_ = fields;
        found = true;
      }
    }
  }
  if (!found && usual.parsed == 0 && layout.chains_ &&
      std::all_of(lines.begin(), lines.end(), [&](std::string_view line) {
        return line.starts_with('#') || layout.is_frame(line) || is_source_line(line);
      })) {
    layout.fields_ = {false, false, false};
    found = layout.headless_ = true;
  }
  if (!found) return std::nullopt;
  // Where there are switches, they tell which thread is on each CPU.
  layout.numbers_names_ = !layout.fields_.ids && (best.tracepoints == 0 || !layout.fields_.time);
  return layout;
}

bool PerfLayout::is_frame(std::string_view line) const {
  return chains_ && (is_indented_frame(line) || (is_frame_with_module(line) && !parse_event_line(line)));
}

std::optional<EventLine> PerfLayout::parse(std::string_view line) {
  std::optional<EventLine> event = parse_perf_line(line, fields_);
  if (!event || (!chains_ && !fields_.time && !fields_.event && event->body.empty())) return std::nullopt;
  if (numbers_names_ && event->comm) {
    // From the top of the range, where they are least like real ones.
    const auto unused = static_cast<Tid>(std::max<std::int64_t>(1, limits::tid - std::ssize(ids_by_name_)));
    event->tid = *event->comm == "swapper"
                     ? Tid::idle
                     : ids_by_name_.try_emplace(std::string(*event->comm), unused).first->second;
  }
  return event;
}

std::vector<Warning> PerfLayout::doubts() const {
  std::vector<Warning> doubts;
  if (!fields_.event) doubts.push_back(doubt("no_event_names"));
  if (!ids_by_name_.empty()) doubts.push_back(doubt("no_thread_ids"));
  return doubts;
}

void check_perf_lines(const std::vector<std::string>& lines, const std::string& file_name) {
  std::size_t events = 0;
  std::size_t nameless = 0;
  std::size_t backwards = 0;
  std::uint64_t last_time = 0;
  bool from_zero = false;
  for (const std::string& text : lines) {
    const std::optional<EventLine> line = parse_event_line(text);
    if (!line || !line->from_perf) continue;
    if (events++ == 0) from_zero = line->time == 0;
    nameless += lacks_event(*line) && !parse_perf_line(text, {.event = false}) ? 1U : 0U;
    backwards += line->time < std::exchange(last_time, line->time) ? 1U : 0U;
  }
  if (nameless > events / 2) {
    throw Error(file_name + " has the fields of tracepoints without their names",
                "print it again with `event` among the fields of perf script -F");
  }
  if (from_zero && backwards > std::max<std::size_t>(1, events / 5)) {
    throw Error(file_name + " has the time between events in place of their times",
                "print it again without perf script's --deltatime");
  }
}

}  // namespace tsuite::text
