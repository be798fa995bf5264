#include "cli/shared_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/redaction.hpp"
#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/strings.hpp"

namespace tsuite::cli {
namespace {

struct FormatName {
  Format format;
  std::string_view name;
  std::string_view endings;
};

constexpr FormatName format_names[] = {
    {Format::table, "table", ""},
    {Format::json, "json", ".json"},
    {Format::csv, "csv", ".csv"},
    {Format::folded, "folded", ".folded .collapsed"},
    {Format::svg, "svg", ".svg"},
    {Format::pprof, "pprof", ".pprof .pb.gz .pprof.gz .prof"},
    {Format::perfetto, "perfetto", ".pftrace .perfetto-trace .perfetto"},
    {Format::html, "html", ".html .htm"},
};

std::vector<std::string> names_of(const std::vector<Format>& formats) {
  std::vector<std::string> names;
  names.reserve(formats.size());
  for (const Format format : formats) names.emplace_back(format_names[raw(format)].name);
  return names;
}

Format format_for_path(const std::string& path, const std::vector<Format>& formats) {
  for (const FormatName& known : format_names) {
    for (const std::string_view ending : split(known.endings, ' ')) {
      if (!path.ends_with(ending)) continue;
      if (std::find(formats.begin(), formats.end(), known.format) != formats.end()) return known.format;
      throw UsageError(fmt::format("this report cannot be written as {}, as {} suggests", known.name, path),
                       "choose --format from: " + join(names_of(formats), ", "));
    }
  }
  return formats.front();
}

std::vector<LocalTid> read_ids(const Arguments& arguments, const std::string& name) {
  std::vector<LocalTid> ids;
  for (const std::string& item : arguments.list(name)) {
    // Spaces too, as $(pidof ...) and $(pgrep ...) give them.
    std::string spaced = item;
    std::replace(spaced.begin(), spaced.end(), '\n', ' ');
    for (const std::string_view word : split(spaced, ' ')) {
      const auto id = parse_integer<std::int32_t>(word);
      if (!id || *id <= 0) {
        throw UsageError(fmt::format("--{} cannot be \"{}\"", name, word),
                         "it takes ids, such as 812,907; to choose by name, use --comm");
      }
      ids.push_back(LocalTid{*id});
    }
  }
  if (arguments.has(name) && ids.empty())
    throw UsageError(fmt::format("--{} is empty", name), "give it an id");
  return ids;
}

Span read_window(const std::string& text) {
  const std::size_t comma = text.find(',');
  const std::string first = text.substr(0, comma);
  const std::string last = comma == std::string::npos ? "" : text.substr(comma + 1);
  const std::optional<Nanos> begin = first.empty() ? 0_ns : parse_duration(first);
  const std::optional<Nanos> end = last.empty() ? Nanos::max() : parse_duration(last);
  if (!begin || !end || *end <= *begin) {
    throw UsageError(fmt::format("--time cannot be \"{}\"", text),
                     "it takes a start and a later end in the trace's seconds, such as 15.2,15.75; either "
                     "may be left out");
  }
  return {*begin, *end};
}

}  // namespace

void declare_live_options(Options& options) {
  options.group("What to trace");
  options.value("pid,p", "PIDS", "these processes, with their threads and children");
  options.value("tid,t", "TIDS", "these threads");
  options.value("comm", "GLOB", "threads with a matching name");
  options.value("cgroup", "PATH", "threads in this cgroup or under it");
  options.flag("all,a", "the whole machine");
  options.value("cpus,C", "CPUS", "only these CPUs, such as 0,2-5");
  options.value("duration,d", "TIME",
                "trace this long: 10, 500ms, 2m (default: until Ctrl-C or the target's exit)");
  options.value("call-graph", "HOW", "find user frames by fp or dwarf, or take no stacks: none");
  options.value("buffer-size", "SIZE", "the kernel's buffer for each CPU, such as 16M");
  options.value("budget", "PERCENT", "take fewer stacks to keep tsuite within this much of one CPU");
  options.value("keep-dead", "N",
                fmt::format("past N dead threads, fold them by name (default: {})", Scope().most_dead));
  options.flag("self", "include tsuite's own threads");
  options.operands(1);
}

void declare_source_options(Options& options) {
  declare_live_options(options);
  options.group("Reading a file");
  options.value("input,i", "FILE",
                "a tsuite recording, perf.data, trace.dat or text trace; - is standard input");
  options.value("time", "A,B", "only this window, in the trace's own seconds");
  options.value("kallsyms", "FILE", "the kernel symbols of the machine that made it");
  options.value("symfs", "DIR", "a folder that holds that machine's binaries");
  options.group("Sharing");
  declare_redact_option(options);
}

void declare_follow_option(Options& options) {
  options.flag("follow", "also take the user stacks of the processes that the target waits for");
}

void declare_output_options(Options& options, const std::vector<Format>& formats) {
  options.group("Output");
  options.value("output,o", "FILE", "write to this file; its ending picks the format");
  options.value("format", "NAME",
                join(names_of(formats), ", ") + " (default: " + names_of(formats).front() + ")");
  options.value("entries,E", "N", "show at most N rows");
}

Output::Settings output_settings(const Arguments& arguments, const std::vector<Format>& formats) {
  Output::Settings settings{.path = arguments.text("output").value_or("")};
  if (same_file(settings.path, arguments.text("input").value_or("tsuite.data")) ||
      same_file(settings.path, arguments.text("baseline").value_or(""))) {
    throw UsageError("-o names a recording, which the report would destroy", "choose another path for -o");
  }
  const std::optional<std::size_t> chosen = arguments.choice("format", names_of(formats));
  settings.format = chosen ? formats[*chosen] : format_for_path(settings.path, formats);
  if (settings.format == Format::html && arguments.has("interval"))
    throw UsageError("a page is of a whole run", "leave out --interval");
  if (const auto rows = arguments.integer("entries", 1, INT64_MAX))
    settings.row_limit = static_cast<std::size_t>(*rows);
  return settings;
}

Scope read_scope(const Arguments& arguments) {
  Scope scope;
  scope.target.pids = read_ids(arguments, "pid");
  scope.target.tids = read_ids(arguments, "tid");
  // Names and paths may hold commas, so these options are repeated instead.
  if (arguments.has("comm")) scope.target.comms = arguments.values.at("comm");
  if (arguments.has("cgroup")) scope.target.cgroups = arguments.values.at("cgroup");
  if (arguments.has("all") && !scope.target.everything()) {
    throw UsageError("-a asks for the whole machine, and another option for a part of it",
                     "leave one of them out");
  }
  if (arguments.has("cpus")) {
    const std::string text = join(arguments.list("cpus"), ",");
    const auto cpus = parse_ranges(text, max_cpus - 1);
    if (!cpus)
      throw UsageError(fmt::format("--cpus cannot be \"{}\"", text), "it takes CPU numbers, such as 0,2-5");
    for (const std::uint32_t cpu : *cpus) scope.cpus.push_back(static_cast<Cpu>(cpu));
  }
  if (const auto window = arguments.text("time")) scope.time = read_window(*window);
  if (const auto most = arguments.integer("keep-dead", 100, INT32_MAX))
    scope.most_dead = static_cast<std::size_t>(*most);
  scope.include_tracer = arguments.has("self");
  return scope;
}

std::optional<Nanos> read_duration(const Arguments& arguments) {
  std::optional<Nanos> duration = arguments.duration("duration");
  if (!arguments.operands.empty()) {
    const std::string& word = arguments.operands.back();
    if (duration || !(duration = parse_duration(word))) {
      throw UsageError(fmt::format("\"{}\" was not expected here", word),
                       "a file to read goes after -i, and a command to trace after --");
    }
  }
  if (duration == 0_ns) throw UsageError("the duration is zero", "give a longer one, such as -d 5");
  return duration;
}

std::optional<CallGraph> read_call_graph(const Arguments& arguments) {
  const std::optional<std::size_t> chosen = arguments.choice("call-graph", {"none", "fp", "dwarf"});
  return chosen ? std::optional(static_cast<CallGraph>(*chosen)) : std::nullopt;
}

std::optional<std::uint32_t> read_frequency(const Arguments& arguments) {
  const std::optional<std::int64_t> asked = arguments.integer("freq", 1, 100'000);
  return asked ? std::optional(static_cast<std::uint32_t>(*asked)) : std::nullopt;
}

}  // namespace tsuite::cli
