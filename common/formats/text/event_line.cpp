#include "common/formats/text/event_line.hpp"

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/formats/cpu_limit.hpp"
#include "common/formats/text/pattern.hpp"
#include "common/kernel_abi/tracepoints.hpp"

namespace tsuite::text {
namespace {

constexpr std::size_t widest_columns = 200;

/// Takes text apart from its end. A name may hold anything, so the columns are found from the timestamp back.
struct Tail {
  std::string_view text;

  bool take(char last) {
    if (!text.ends_with(last)) return false;
    text.remove_suffix(1);
    return true;
  }
  template <typename Test>
  std::string_view take_while(Test test) {
    std::size_t start = text.size();
    while (start > 0 && test(text[start - 1])) --start;
    const std::string_view taken = text.substr(start);
    text = text.substr(0, start);
    return taken;
  }
  bool take_blanks() { return !take_while(is_blank).empty(); }
  std::optional<std::uint32_t> take_number() { return parse_integer<std::uint32_t>(take_while(is_digit)); }
};

std::string_view skip_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

Tid to_tid(std::optional<std::uint32_t> number) {
  return number && is_tid(*number) ? static_cast<Tid>(*number) : Tid::none;
}

Cpu capped_cpu(std::uint32_t number) { return static_cast<Cpu>(std::min<std::uint32_t>(number, max_cpus)); }

bool read_time(Tail& tail, EventLine& line) {
  const std::string_view fraction = tail.take_while(is_digit);
  if (fraction.empty() || fraction.size() > 9 || !tail.take('.')) return false;
  const std::string_view whole = tail.take_while(is_digit);
  line.made_up_time = whole == "18446744069";
  const std::optional<std::uint32_t> seconds = line.made_up_time ? 0 : parse_integer<std::uint32_t>(whole);
  if (!seconds) return false;
  line.time = *seconds;
  for (std::size_t i = 0; i < 9; ++i) {
    line.time = line.time * 10 + (i < fraction.size() ? static_cast<std::uint64_t>(fraction[i] - '0') : 0);
  }
  return tail.take_blanks() || tail.text.empty();
}

Context context_of(std::string_view flags) {
  switch (flags.size() >= 4 ? flags[2] : '.') {
    case 'h':
    case 'H': return Context::hardirq;
    case 's': return Context::softirq;
    case 'z':
    case 'Z': return Context::nmi;
    default: break;
  }
  // Real-time kernels put their lazy-preemption flag before it.
  return flags.size() >= 5 && std::string_view("hHszZ").find(flags[3]) != std::string_view::npos
             ? context_of(flags.substr(1))
             : Context::task;
}

/// "[003]", "[003] d.h2." or, in the latency layout, "3d.h2.". Only perf may have none.
bool read_cpu(Tail& tail, EventLine& line) {
  Tail rest = tail;
  std::string_view flags = rest.take_while([](char c) { return !is_blank(c) && c != ']'; });
  rest.take_blanks();
  std::optional<std::uint32_t> cpu;
  const std::size_t digits = std::min(flags.find_first_not_of("0123456789"), flags.size());
  if (digits != 0 && flags.size() - digits >= 4 && flags.find('/') == std::string_view::npos) {
    cpu = parse_integer<std::uint32_t>(flags.substr(0, digits));
    flags.remove_prefix(digits);
  } else if (digits == 0 && !flags.starts_with("-1") && rest.take(']')) {
    cpu = rest.take_number();
    const bool negative = rest.take('-');
    if (!cpu || !rest.take('[')) return false;
    if (negative) cpu = std::nullopt;
  } else {
    return true;
  }
  line.cpu = cpu ? capped_cpu(*cpu) : no_cpu;
  line.context = context_of(flags);
  rest.take_blanks();
  tail = rest;
  return true;
}

bool read_perf_ids(Tail& tail, std::optional<std::uint32_t> tid, EventLine& line) {
  line.from_perf = true;
  line.tid = tail.take('-') ? Tid::none : to_tid(tid);
  if (tail.take('/')) {
    const Tid pid = to_tid(tail.take_number());
    line.pid = tail.take('-') ? Tid::none : pid;
  }
  return tail.take_blanks() || tail.text.empty();
}

bool read_ids(Tail& tail, EventLine& line) {
  if (tail.take(')')) {
    line.pid = to_tid(tail.take_number());
    tail.take_while([](char c) { return c == '-' || is_blank(c); });
    if (!tail.take('(')) return false;
    tail.take_blanks();
  }
  const std::optional<std::uint32_t> tid = tail.take_number();
  if (to_tid(tid) == Tid::none) return false;
  const bool perf_event =
      line.period || line.event.find(':') != std::string_view::npos || line.event.starts_with("PERF_");
  const bool perf_nobody = perf_event && tid == 1 && (tail.text.ends_with(" -") || tail.text.ends_with("/-"));
  if (perf_nobody || !tail.take('-')) return read_perf_ids(tail, tid, line);
  line.tid = to_tid(tid);
  return line.cpu != no_cpu;
}

void read_comm(std::string_view comm, EventLine& line) {
  // trace-cmd puts the name of an instance before its lines.
  if (const std::size_t colon = comm.find(": ");
      comm.size() > longest_comm && colon != std::string_view::npos) {
    comm = skip_blanks(comm.substr(colon + 1));
  }
  const auto is_id = [](std::string_view text) { return parse_integer<std::int32_t>(text).has_value(); };
  const bool stand_in = line.from_perf ? comm.starts_with(':') && is_id(comm.substr(1))
                                       : comm == "<...>" || (comm.starts_with('<') && comm.ends_with('>') &&
                                                             is_id(comm.substr(1, comm.size() - 2)));
  if (!stand_in) line.comm = comm;
}

bool read_event(std::string_view text, EventLine& line) {
  text = skip_blanks(text);
  // `trace-cmd report --ts-diff` gives the time since the line before.
  if (text.starts_with("(+")) text = skip_blanks(text.substr(text.find(')') + 1));
  std::size_t end = std::min(text.find(' '), text.size());
  if (!text.empty() && is_digit(text.front())) {
    line.period = parse_integer<std::uint64_t>(text.substr(0, end));
    if (line.period) text = skip_blanks(text.substr(end));
    end = std::min(text.find(' '), text.size());
  }
  line.has_colon = end != 0 && text[end - 1] == ':';
  // Syscalls and functions have no colon: "sys_read(fd: 3)", "sys_read -> 0x1", "schedule <-do_nanosleep".
  const std::size_t parenthesis = text.substr(0, end).find('(');
  if (parenthesis != std::string_view::npos) line.has_colon = false;
  end = std::min(end, parenthesis);
  line.event = text.substr(0, line.has_colon ? end - 1 : end);
  line.body = skip_blanks(text.substr(end));
  return !line.event.empty();
}

/// perf gives a period ten columns, and an id at most seven.
void take_period(Tail& tail, EventLine& line) {
  Tail rest = tail;
  const auto period = parse_integer<std::uint64_t>(rest.take_while(is_digit));
  if (!period || !(rest.take_blanks() || rest.text.empty())) return;
  const bool after_cpu = rest.text.ends_with(']') && rest.text.size() > 5 && rest.text.end()[-5] == '[';
  if (tail.text.size() - rest.text.size() < 10 && !after_cpu) return;
  line.period = period;
  tail = rest;
}

/// "[name] [[pid/]tid] [[cpu]] [mode]", where the mode is what `-F +misc` adds.
bool read_perf_columns(Tail tail, PerfFields fields, EventLine& line) {
  tail.take_blanks();
  if (!fields.time) take_period(tail, line);
  Tail rest = tail;
  rest.take_while([](char c) { return std::string_view("KUHGgMESp").find(c) != std::string_view::npos; });
  if (rest.take_blanks() && (fields.ids || rest.text.ends_with(']'))) tail = rest;
  if (rest = tail; rest.take(']')) {
    const std::optional<std::uint32_t> cpu = rest.take_number();
    const bool negative = rest.take('-');
    if (cpu && rest.take('[') && (rest.take_blanks() || rest.text.empty())) {
      if (!negative) line.cpu = capped_cpu(*cpu);
      tail = rest;
    }
  }
  if (fields.ids) {
    const std::optional<std::uint32_t> tid = tail.take_number();
    if (to_tid(tid) == Tid::none || !read_perf_ids(tail, tid, line)) return false;
  }
  const std::string_view comm = skip_blanks(tail.text);
  if (!comm.empty()) read_comm(comm, line);
  // A name grows where its bytes were escaped.
  return comm.size() <= (fields.ids ? 4 : 1) * longest_comm;
}

/// Makes the line a sample, and returns what comes before its instruction.
std::string_view read_unnamed_sample(std::string_view text, EventLine& line) {
  const std::size_t instruction = std::min(find_instruction(text), text.size());
  line.event = unnamed_event;
  line.has_colon = true;
  line.body = text.substr(instruction);
  return text.substr(0, instruction);
}

bool read_after_time(std::string_view text, PerfFields fields, EventLine& line) {
  if (skip_blanks(text).starts_with("PERF_RECORD_")) return read_event(text, line);
  if (fields.event) return read_event(text, line) && line.has_colon;
  const std::string_view period = trim(read_unnamed_sample(text, line));
  line.period = parse_integer<std::uint64_t>(period);
  return period.empty() || line.period;
}

void set_cpus(std::uint64_t count, TraceInfo& info) {
  check_cpu_count("the trace", count);
  info.cpus = std::max(info.cpus, static_cast<Cpu>(count));
}

Remark parse_comment(std::string_view line, TraceInfo& info) {
  Match match;
  if (line.starts_with("# tracer:")) return {Remark::Kind::tracer};
  if (match(line, "##### CPU %d buffer started")) return {Remark::Kind::ring_started, to_cpu(match.bits(0))};
  if (match(line, "# entries-in-buffer/entries-written: %d/%d #P:%d")) {
    set_cpus(match.bits(2), info);
    if (match.bits(1) > match.bits(0))
      return {Remark::Kind::overwritten, no_cpu, match.bits(1) - match.bits(0)};
  }
  // The rest are from `perf script --header`.
  if (match(line, "# nrcpus online : %d")) set_cpus(match.bits(0), info);
  if (match(line, "# hostname : %s")) info.hostname = match.text(0);
  if (match(line, "# os release : %s")) info.kernel = match.text(0);
  if (match(line, "# arch : %s")) info.architecture = match.text(0);
  if (match(line, "# cpudesc : %s")) info.cpu_model = match.text(0);
  if (match(line, "# cmdline : %s")) info.command_line = match.text(0);
  return {};
}

}  // namespace

[[gnu::flatten]] std::optional<EventLine> parse_event_line(std::string_view text) {
  text = skip_blanks(text);
  std::optional<EventLine> found;
  const std::string_view columns = text.substr(0, widest_columns);
  for (std::size_t colon = columns.find(':'); colon != std::string_view::npos;
       colon = columns.find(':', colon + 1)) {
    EventLine line;
    Tail tail{text.substr(0, colon)};
    if (!read_time(tail, line) || !read_event(text.substr(colon + 1), line) || !read_cpu(tail, line) ||
        !read_ids(tail, line)) {
      continue;
    }
    if (found && tail.text.size() > longest_comm) break;
    read_comm(tail.text, line);
    found = line;
    // What was found may all be a part of the name.
    if (colon >= longest_comm) break;
  }
  return found;
}

std::optional<EventLine> parse_perf_line(std::string_view text, PerfFields fields) {
  const EventLine blank{.from_perf = true, .has_time = fields.time};
  EventLine line = blank;
  if (!fields.time && !fields.event) {
    if (read_perf_columns({read_unnamed_sample(text, line)}, fields, line)) return line;
    return std::nullopt;
  }
  const std::string_view columns = text.substr(0, widest_columns);
  for (std::size_t colon = columns.find(':'); colon != std::string_view::npos;
       colon = columns.find(':', colon + 1)) {
    if (colon + 1 < text.size() && !is_blank(text[colon + 1])) continue;
    line = blank;
    Tail tail{text.substr(0, colon)};
    if (fields.time) {
      if (!read_time(tail, line) || !read_after_time(text.substr(colon + 1), fields, line)) continue;
    } else {
      const std::string_view event = tail.take_while([](char c) { return !is_blank(c); });
      if (event.empty() || is_digit(event.front()) || !read_event(text.substr(tail.text.size()), line))
        continue;
    }
    if (read_perf_columns(tail, fields, line)) return line;
  }
  return std::nullopt;
}

// The address has sixteen columns and a space before them, which sets it apart from an event's own numbers.
std::size_t find_instruction(std::string_view text) {
  constexpr std::size_t digits = 16;
  for (Tail tail{text}; !tail.text.empty();) {
    const std::size_t end = tail.text.size();
    const std::string_view word = tail.take_while([](char c) { return !is_blank(c); });
    tail.take_blanks();
    if (end - tail.text.size() > digits && word.size() <= digits && parse_integer<std::uint64_t>(word, 16))
      return end - word.size();
  }
  return std::string_view::npos;
}

std::optional<Remark> parse_remark(std::string_view line, TraceInfo& info) {
  line = trim(line);
  if (line.starts_with('#')) return parse_comment(line, info);
  Match match;
  if (match(line, "CPU:%d [LOST %d EVENTS]") || match(line, "CPU:%d [%d EVENTS DROPPED]")) {
    return Remark{Remark::Kind::lost, to_cpu(match.bits(0)), match.bits(1)};
  }
  if (match(line, "CPU:%d [LOST EVENTS]") || match(line, "CPU:%d [EVENTS DROPPED]")) {
    return Remark{Remark::Kind::lost, to_cpu(match.bits(0))};
  }
  if (match(line, "cpus=%d")) {
    set_cpus(match.bits(0), info);
    info.format = "trace-cmd report text";
    return Remark{};
  }
  if (match(line, "version = %d") || match(line, "CPU %d is empty") || line == "TRACE:" ||
      line.starts_with("capturing trace..."))
    return Remark{};
  return std::nullopt;
}

}  // namespace tsuite::text
