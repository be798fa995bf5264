#include <algorithm>

#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "sched/map/chart.hpp"
#include "sched/map/switch_map.hpp"

namespace tsuite::cli::sched_map_command {
namespace {

using namespace sched;

constexpr std::uint32_t largest_pid = 1U << 22U;
constexpr std::size_t timeline_rows_on_a_terminal = 32;

std::vector<Format> formats() { return {Format::table, Format::json, Format::csv, Format::svg}; }

void declare(Options& options) {
  options.flag("timeline", "one screen: a row for each CPU, with who ran and how many waited");
  options.flag("switches", "a row for each switch, even on a terminal");
  options.flag("compact", "only the CPUs on which something is shown");
  options.value("task-name", "NAMES", "only the switches of threads with these names");
  options.flag("fuzzy-name", "a task name may be any part of a thread's name");
  options.value("color-pids", "PIDS", "highlight these threads or processes");
  options.value("color-cpus", "CPUS", "highlight these CPUs");
  declare_source_options(options);
  declare_output_options(options, formats());
}

std::vector<std::uint32_t> read_numbers(const Arguments& arguments, const std::string& name,
                                        std::uint32_t largest) {
  if (!arguments.has(name)) return {};
  const std::string text = join(arguments.list(name), ",");
  const auto numbers = parse_ranges(text, largest);
  if (!numbers)
    throw UsageError("--" + name + " cannot be \"" + text + "\"", "it takes numbers, such as 1,4-6");
  return *numbers;
}

MapSettings read_settings(const Arguments& arguments) {
  MapSettings settings{.tasks = {arguments.list("task-name"), arguments.has("fuzzy-name")},
                       .compact = arguments.has("compact"),
                       .coloured_pids = read_numbers(arguments, "color-pids", largest_pid),
                       .coloured_cpus = read_numbers(arguments, "color-cpus", max_cpus - 1)};
  if (settings.tasks.names.empty() && (settings.tasks.fuzzy || arguments.has("task-name"))) {
    throw UsageError("there is no task name to look for", "give one, as in --task-name redis --fuzzy-name");
  }
  return settings;
}

void check_names(const TaskFilter& filter, const Timeline& timeline) {
  const std::vector<const Thread*> threads = timeline.threads();
  const auto admitted = [&](const Thread* thread) { return filter.admits(thread, timeline.catalog()); };
  if (filter.names.empty() || std::any_of(threads.begin(), threads.end(), admitted)) return;
  throw Error("no thread is named " + join(filter.names, " or "),
              filter.fuzzy ? "tsuite sched latency lists the names"
                           : "with --fuzzy-name, a part of the name will do");
}

int show_switches(CommandSession& session, const MapSettings& settings, Output& output) {
  SwitchMap map(session.timeline(), settings, output, output.style());
  session.play({&map});
  if (map.switches() > 0) return session.finish(map.closing());
  check_names(settings.tasks, session.timeline());
  return session.finish(
      Report{.warnings = {{"no_switches", 0, "there is no sched_switch of these threads and CPUs to show"}}});
}

int show_chart(CommandSession& session, const MapSettings& settings, Output& output, bool unasked) {
  ChartAnalysis analysis(session.timeline(), settings.tasks, output.format() == Format::svg,
                         settings.compact);
  session.play({&analysis});
  check_names(settings.tasks, session.timeline());
  Report report;
  if (output.format() == Format::svg) {
    report.document = [chart = analysis.result()](const TraceSummary& trace) {
      return render_chart_svg(chart, trace.warning_texts());
    };
  } else if (output.format() == Format::table) {
    TimelineView view{output.style(), settings.coloured_pids, settings.coloured_cpus};
    if (output.is_terminal() && !output.row_limit()) view.style.max_rows = timeline_rows_on_a_terminal;
    output.write(render_timeline(analysis.result(), view));
    if (unasked)
      output.write("For a row for each switch, add --switches, or -E 100 for the first hundred.\n");
  } else {
    stream_timeline(analysis.result(), output);
  }
  return session.finish(std::move(report));
}

int run(const Arguments& arguments) {
  const MapSettings settings = read_settings(arguments);
  Output output(output_settings(arguments, formats()));
  const bool chart = arguments.has("timeline") || output.format() == Format::svg;
  if (chart && arguments.has("switches"))
    throw UsageError("--switches asks for rows, and --timeline or the SVG for a chart", "give one of them");
  const bool would_flood = !chart && output.is_terminal() && output.format() == Format::table &&
                           !output.row_limit() && !arguments.has("switches");
  CommandSession session(arguments, scheduler_plan(), &output);
  if (chart || would_flood) return show_chart(session, settings, output, would_flood);
  return show_switches(session, settings, output);
}

const Registration registration({
    .name = "sched map",
    .summary = "Who ran on each CPU: switch by switch, as a timeline or as a picture",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Prints a row for each switch and a column for each CPU. A label such as A0 is a thread, '*' marks\n"
        "the CPU that switched, '.' is idle, '-' is a thread outside the target, and '?' is not known.\n"
        "On a terminal it shows --timeline instead, unless given --switches or -E.",
    .examples = "tsuite sched map --switches -- make  # every switch while it runs\n"
                "tsuite sched map --timeline -d 10  # ten seconds on one screen\n"
                "tsuite sched map -i perf.data --task-name redis --fuzzy-name --compact\n"
                "tsuite sched map -d 2 -o map.svg  # a picture with hover and zoom",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::sched_map_command
