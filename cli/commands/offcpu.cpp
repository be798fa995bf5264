// tsuite offcpu
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/baseline.hpp"
#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/pages.hpp"
#include "cli/periods.hpp"
#include "common/base/error.hpp"
#include "offcpu/stack_report.hpp"
#include "offcpu/summary.hpp"
#include "offcpu/tally.hpp"

namespace tsuite::cli::offcpu_command {
namespace {

using offcpu::FrameSettings;
using offcpu::StackSettings;

constexpr const char* delimiter_advice =
    "-d is the duration here; for offcputime's delimiter use --delimited";

std::vector<Format> formats() {
  return {Format::folded, Format::svg, Format::pprof, Format::table, Format::json, Format::csv, Format::html};
}

void declare(Options& options) {
  options.group("Waits");
  options.value("min-block-time,m", "TIME", "only waits at least this long; a bare number is microseconds");
  options.value("max-block-time,M", "TIME", "only waits at most this long");
  options.value("state", "STATES",
                "only waits that began in these states: letters (R S D I T t P) or a mask");
  options.flag("user-threads-only,u", "leave out kernel threads");
  options.flag("kernel-threads-only,k", "leave out user threads");
  options.flag("wall", "add time on the CPU, so that each thread adds up to its wall time");
  options.value("freq,F", "HZ", "CPU samples a second for --wall (default 99)");
  declare_period_options(options);
  options.group("Stacks");
  options.flag("user-stacks-only,U", "leave out kernel frames");
  options.flag("kernel-stacks-only,K", "leave out user frames");
  options.flag("delimited", "put a \"-\" between user and kernel frames");
  options.flag("wakers", "add the stack that ended each wait, upside down above a \"--\"");
  options.flag("inline", "add inlined functions, from debug information");
  options.flag("lines", "add file:line to user frames, from debug information");
  options.value("by", "comm|thread", "merge threads of one name (the default), or keep them apart");
  options.flag("folded,f", "the same as --format folded");
  options.value("title", "TEXT", "the heading of the flame graph or table");
  declare_baseline_options(options);
  options.clash('d', delimiter_advice);
  declare_source_options(options);
  declare_output_options(options, formats());
}

void forbid_both(const Arguments& arguments, const std::string& one, const std::string& other) {
  if (arguments.has(one) && arguments.has(other)) {
    throw UsageError(fmt::format("--{} and --{} together leave nothing to show", one, other),
                     "give one of them");
  }
}

offcpu::WaitFilter read_filter(const Arguments& arguments) {
  offcpu::WaitFilter filter;
  filter.shortest = arguments.duration("min-block-time", 1_us).value_or(filter.shortest);
  filter.longest = arguments.duration("max-block-time", 1_us).value_or(filter.longest);
  if (filter.shortest > filter.longest) {
    throw UsageError("-m is longer than -M, so no wait can match", "a bare number counts microseconds");
  }
  if (const std::optional<std::string> text = arguments.text("state")) {
    filter.states = offcpu::StateSet::parse(*text);
    if (!filter.states) {
      throw UsageError(fmt::format("--state: '{}' names no set of states", *text),
                       "give letters from R S D I T t P, such as D or S,D, or a mask: 1 is S and 2 is D");
    }
  }
  return filter;
}

offcpu::StackReportSettings read_settings(const Arguments& arguments) {
  if (arguments.text("duration") == "f") throw UsageError("-df gives no duration", delimiter_advice);
  forbid_both(arguments, "user-threads-only", "kernel-threads-only");
  forbid_both(arguments, "user-stacks-only", "kernel-stacks-only");
  offcpu::StackReportSettings settings{
      .analysis = {.filter = read_filter(arguments),
                   .wakers = arguments.has("wakers"),
                   .wall = arguments.has("wall")},
      .frames = {.delimited = arguments.has("delimited"),
                 .inlined = arguments.has("inline"),
                 .lines = arguments.has("lines"),
                 .by_thread = arguments.choice("by", {"comm", "thread"}) == 1U},
      .title = arguments.text("title")};
  if (arguments.has("user-threads-only")) settings.analysis.threads = StackSettings::Threads::user;
  if (arguments.has("kernel-threads-only")) settings.analysis.threads = StackSettings::Threads::kernel;
  if (arguments.has("user-stacks-only")) settings.frames.spaces = FrameSettings::Spaces::user;
  if (arguments.has("kernel-stacks-only")) settings.frames.spaces = FrameSettings::Spaces::kernel;
  return settings;
}

Plan make_plan(const Arguments& arguments, const StackSettings& settings) {
  if (arguments.text("call-graph") == "none") {
    throw UsageError("offcpu needs stacks, and --call-graph none takes none",
                     "use fp or dwarf; `tsuite sched latency` needs no stacks");
  }
  Plan plan{.wants = {Feature::switches, Feature::wakeups, Feature::switch_stacks, Feature::runtime_waits},
            .needs = {Feature::switches, Feature::switch_stacks}};
  if (settings.wakers) {
    plan.wants.add(Feature::waker_stacks);
    plan.needs.add(Feature::wakeups);
  }
  // Totals cannot be cut or filtered.
  if (!settings.wakers && !settings.wall && settings.filter.admits_all() && !arguments.has("time") &&
      !arguments.has("cpus") && !arguments.has("interval")) {
    plan.instead.add(Feature::off_cpu_totals);
  }
  if (settings.wall) plan.wants.add(Feature::cpu_samples);
  if (const std::optional<std::uint32_t> frequency = read_frequency(arguments)) {
    if (!settings.wall)
      throw UsageError("-F sets the sampling rate of --wall", "add --wall, or leave -F out");
    plan.sampling.frequency = *frequency;
  }
  return plan;
}

/// Folded text would flood a terminal.
bool shows_summary(const Arguments& arguments) {
  const auto given = [&](const char* option) { return arguments.has(option); };
  return arguments.text("output").value_or("-") == "-" && isatty(STDOUT_FILENO) != 0 &&
         std::ranges::none_of(std::array{"format", "folded", "baseline"}, given);
}

Report make_report(const Arguments& arguments, const Timeline& timeline, const offcpu::StackTimes& times,
                   offcpu::StackReportSettings settings) {
  const auto given = [&](const char* option) { return arguments.has(option); };
  constexpr std::array about_stacks = {
      "wakers", "wall", "user-stacks-only", "kernel-stacks-only", "delimited", "inline", "lines", "by"};
  if (!shows_summary(arguments) || std::ranges::any_of(about_stacks, given))
    return offcpu::report_stacks(timeline, times, settings);
  if (!given("entries")) settings.style.row_limit.reset();
  return offcpu::summarise_stacks(timeline, times, settings);
}

Output::Settings read_output(const Arguments& arguments) {
  Output::Settings settings = output_settings(arguments, formats());
  if (shows_summary(arguments)) settings.format = Format::table;
  if (arguments.has("baseline") && !arguments.has("format") && !settings.path.ends_with(".folded") &&
      settings.format == Format::folded)
    settings.format = Format::table;
  if (!arguments.has("folded")) return settings;
  if (arguments.has("format") && settings.format != Format::folded) {
    throw UsageError("-f asks for folded stacks, and --format for something else", "give one of them");
  }
  settings.format = Format::folded;
  return settings;
}

int write_page(CommandSession& session, const offcpu::StackTimes& times, offcpu::StackReportSettings settings,
               const std::optional<Comparison>& comparison) {
  settings.style.format = page::flame_style.format;
  const Profile flame = offcpu::stacks_profile(session.timeline(), times, settings);
  settings.style = {page::tables_style.format, page::tables_style.row_limit, settings.style.find_lines};
  return finish_page(begin_page("offcpu", session, comparison), session, {"stacks", "Stacks"},
                     offcpu::report_stacks(session.timeline(), times, settings),
                     {{settings.analysis.wall ? page::wall_flame : page::off_cpu_flame, flame}});
}

int run_in_periods(const Arguments& arguments, const Plan& plan, Output& output,
                   offcpu::StackReportSettings settings) {
  using Analysis = offcpu::StackTimesAnalysis;
  return report_periods(arguments, plan, output, [&](CommandSession& session, const PeriodWriter& write) {
    Timeline& timeline = session.timeline();
    settings.style = session.report_style();
    Periodic<Analysis> periods(
        timeline, [&] { return std::make_unique<Analysis>(timeline, settings.analysis); },
        [&](Analysis& analysis, Span window) {
          write(make_report(arguments, timeline, analysis.result(), settings), window);
        });
    session.play({&periods});
  });
}

int run(const Arguments& arguments) {
  offcpu::StackReportSettings settings = read_settings(arguments);
  const Plan plan = make_plan(arguments, settings.analysis);
  Output output(read_output(arguments));
  if (arguments.has("interval")) return run_in_periods(arguments, plan, output, settings);
  const Baseline baseline(arguments, plan, output.format(), [&](CommandSession& earlier) {
    offcpu::StackTimesAnalysis analysis(earlier.timeline(), settings.analysis);
    earlier.play({&analysis});
    settings.style = earlier.report_style();
    return offcpu::tally(earlier.timeline(), analysis.result(), settings);
  });
  CommandSession session(arguments, plan, &output);
  offcpu::StackTimesAnalysis analysis(session.timeline(), settings.analysis);
  session.play({&analysis});

  settings.style = session.report_style();
  const offcpu::StackTimes times = analysis.result();
  const auto comparison =
      baseline.compare(session, [&] { return offcpu::tally(session.timeline(), times, settings); });
  if (output.format() == Format::html) return write_page(session, times, settings, comparison);
  return session.finish(with_comparison(make_report(arguments, session.timeline(), times, settings),
                                        comparison, settings.style));
}

const Registration registration({
    .name = "offcpu",
    .summary = "Time off the CPU by stack, as folded text or a flame graph",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Shows where threads wait. Each stack is weighted by the microseconds spent off the CPU there.\n"
        "Time on the run queue after a wakeup has the leaf [runqueue], and time preempted [preempted],\n"
        "so a thread's lines add up to all of its time off the CPU. Threads that were already asleep\n"
        "are included, so a deadlock shows. A terminal gets a summary, and a pipe or a file folded text.",
    .examples = "tsuite offcpu -p 4242 -d 5 -o off.svg  # a flame graph of one process\n"
                "tsuite offcpu -p 4242 -d 5 > off.folded  # folded stacks\n"
                "tsuite offcpu --format table -- ./server  # the top stacks of a command\n"
                "tsuite offcpu -a --state D -m 10ms -d 30  # long uninterruptible waits, anywhere\n"
                "tsuite offcpu --wakers -p 4242 -d 5 -o wake.svg  # and who ended each wait\n"
                "tsuite offcpu --wall -o wall.svg -- make  # time on and off the CPU together",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::offcpu_command
