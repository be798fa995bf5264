#include <fmt/core.h>

#include <deque>

#include "cli/baseline.hpp"
#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/pages.hpp"
#include "cli/profile_options.hpp"
#include "common/base/error.hpp"
#include "common/event/doubt_table.hpp"
#include "common/event/event_spelling.hpp"
#include "oncpu/profile/stack_profile.hpp"

namespace tsuite::cli::cpu_report_command {
namespace {

using namespace oncpu;

const std::vector<Format> formats = {Format::table, Format::json,  Format::csv, Format::folded,
                                     Format::svg,   Format::pprof, Format::html};

enum class ViewKind : std::uint8_t { flat, callees, callers, over_time, annotation, comparison, stacks };

void declare(Options& options) {
  options.group("Views (default: a row for each function)");
  options.flag("tree,g", "the call tree, from each thread name down");
  options.flag("callers", "the call tree upside down: each hot function, and what called it");
  options.value("min-percent", "N", "leave out branches of the tree below this (default 0.5)");
  options.flag("over-time", "a heat map of the hottest functions against time");
  options.value("annotate", "FUNCTION", "a function's samples by source line and by instruction");
  declare_baseline_options(options);
  declare_profile_options(options, "99, or 999 for a command");
  declare_source_options(options);
  declare_output_options(options, formats);
}

ViewKind choose_view(const Arguments& arguments, Format format) {
  const std::vector<std::pair<std::string, ViewKind>> views = {{"callers", ViewKind::callers},
                                                               {"tree", ViewKind::callees},
                                                               {"over-time", ViewKind::over_time},
                                                               {"annotate", ViewKind::annotation},
                                                               {"baseline", ViewKind::comparison}};
  const bool of_stacks = holds_stacks(format);
  ViewKind chosen = ViewKind::flat;
  std::string chosen_by;
  for (const auto& [option, kind] : views) {
    // -g is a habit from perf, and does no harm beside what shows stacks anyway.
    if (!arguments.has(option) || (kind == ViewKind::callees && (of_stacks || chosen == ViewKind::callers)))
      continue;
    if (of_stacks && !(kind == ViewKind::comparison && format == Format::svg))
      throw UsageError(fmt::format("--{} has no form in this format", option),
                       "use table, json, csv or html");
    if (chosen != ViewKind::flat) {
      throw UsageError(fmt::format("--{} and --{} are different views", chosen_by, option),
                       "give one of them");
    }
    chosen = kind;
    chosen_by = option;
  }
  if (baseline_file(arguments)) return ViewKind::comparison;
  if (arguments.text("annotate") == "") throw UsageError("--annotate needs a function's name");
  return of_stacks && chosen == ViewKind::flat ? ViewKind::stacks : chosen;
}

/// A profile, with the session that owns its catalog.
struct EarlierProfile {
  std::unique_ptr<CommandSession> session;
  Samples samples;
  std::vector<Warning> warnings;
};

EarlierProfile read_baseline(const Arguments& arguments, const SampleFilter& filter) {
  const Plan plan{
      .wants = {Feature::cpu_samples}, .needs = {Feature::cpu_samples}, .counted = filter.counter};
  EarlierProfile baseline{open_baseline(arguments, plan, false)};
  SampleCollector collector(baseline.session->timeline(), filter);
  baseline.session->play({&collector}, [&] { return collector.found_target(); });
  baseline.samples = collector.take();
  for (const std::string& text : baseline.session->summary().warning_texts()) {
    baseline.warnings.push_back(doubt("baseline", text));
  }
  return baseline;
}

Profile difference(const EarlierProfile& baseline, CommandSession& session, const Samples& samples) {
  Profile profile = stack_profile(samples, page::flame_style);
  subtract_baseline(profile, session.timeline().window().length(),
                    stack_profile(baseline.samples, page::flame_style),
                    baseline.session->timeline().window().length());
  return profile;
}

int write_page(CommandSession& session, const Samples& samples, const Report& tables,
               const EarlierProfile& baseline) {
  std::vector<std::pair<page::View, Profile>> flames;
  if (baseline.session) flames.emplace_back(page::difference_flame, difference(baseline, session, samples));
  flames.emplace_back(page::on_cpu_flame, stack_profile(samples, page::flame_style));
  return finish_page(begin_page("cpu report", session), session,
                     baseline.session ? page::changes_view : page::View{"functions", "Functions"}, tables,
                     flames);
}

/// The first counter's report, with the others' tables under it. In JSON, `profiles` has each one's object.
Report joined(std::vector<Report> reports) {
  Json profiles = Json::array();
  for (const Report& report : reports) profiles.push(report.json);
  Report all = std::move(reports.front());
  for (const Report& report : std::span(reports).subspan(1)) {
    append(all.tables, report.tables);
    append(all.notes, report.notes);
    for (const Warning& warning : report.warnings) {
      if (std::ranges::count(all.warnings, warning.message, &Warning::message) == 0)
        all.warnings.push_back(warning);
    }
  }
  all.json.set("profiles", std::move(profiles));
  return all;
}

int run(const Arguments& arguments) {
  constexpr std::size_t heat_map_rows = 12;
  const ProfileSettings settings = read_profile_settings(arguments);
  const double least_share = arguments.number("min-percent", 0, 100).value_or(0.5) / 100;
  const Output::Settings destination = output_settings(arguments, formats);
  const ViewKind kind = choose_view(arguments, destination.format);
  const bool as_page = destination.format == Format::html;
  const ProfileView view{
      as_page ? page::tables_style : ReportStyle{destination.format, destination.row_limit},
      settings.grouping, settings.ranking};
  const bool of_tree = kind == ViewKind::callees || kind == ViewKind::callers;
  const bool several = !settings.other_filters.empty();
  const auto is_probe = [](const SampleFilter& filter) { return EventSpelling(filter.counter).is_probe(); };
  if (arguments.has("redact") &&
      (is_probe(settings.filter) || std::ranges::any_of(settings.other_filters, is_probe))) {
    throw UsageError("--redact hides a probe's name, so -e could not find it",
                     "run tsuite cpu record with these options, and then tsuite cpu report with none");
  }
  if (several && (!(of_tree || kind == ViewKind::flat) || as_page || destination.format == Format::csv)) {
    throw UsageError("this view or format holds one counter, and -e names several",
                     "sample them all with tsuite cpu record, and then report on each with -e");
  }
  Output output(destination);
  const EarlierProfile baseline =
      kind == ViewKind::comparison ? read_baseline(arguments, settings.filter) : EarlierProfile{};

  CommandSession session(arguments,
                         {.wants = {Feature::cpu_samples},
                          .needs = {Feature::cpu_samples},
                          .counted = settings.filter.counter,
                          .sampling = settings.sampling},
                         &output);
  SampleCollector collector(session.timeline(), settings.filter);
  HeatCollector heat(session.timeline(), settings.filter.side);
  if (kind == ViewKind::over_time) session.timeline().add(heat);
  std::deque<SampleCollector> others;
  for (const SampleFilter& filter : settings.other_filters)
    session.timeline().add(others.emplace_back(session.timeline(), filter));
  session.play({&collector}, [&] { return collector.found_target(); });
  Samples samples = collector.take();
  if (samples.counter == NameId::none && session.live() && EventSpelling(settings.filter.counter).is_probe())
    samples.counter = session.catalog().intern(settings.filter.counter);

  const auto table_report = [&](const Samples& of) {
    // A probe's own function is the leaf of every stack, so its callers are what there is to see.
    const bool by_callers = kind == ViewKind::flat && of.are_calls() && of.has_callers &&
                            !arguments.has("sort") && !arguments.has("children") &&
                            destination.format == Format::table;
    if (!of_tree && !by_callers) return flat_report(of, view);
    const Direction direction = kind == ViewKind::callees ? Direction::callees : Direction::callers;
    return tree_report(of, call_tree(of, direction, least_share), direction, view);
  };
  Report report;
  if (several) {
    std::vector<Samples> all{samples};
    for (SampleCollector& other : others) all.push_back(other.take());
    std::vector<Report> reports;
    for (std::size_t index = 0; index < all.size(); ++index) {
      all[index].other_counters.clear();
      if (all[index].counter == NameId::none)
        all[index].counter = session.catalog().intern(settings.sampling.counters[index]);
      reports.push_back(table_report(all[index]));
    }
    report = joined(std::move(reports));
  } else if (of_tree || kind == ViewKind::flat) {
    report = table_report(samples);
  } else if (kind == ViewKind::over_time) {
    report =
        heat_map_report(samples, heat.result(samples, destination.row_limit.value_or(heat_map_rows)), view);
  } else if (kind == ViewKind::annotation) {
    SourceLines sources(session.catalog(), arguments.text("symfs").value_or(""));
    report = annotation_report(samples, annotate(samples, *arguments.text("annotate"), sources), view);
  } else if (kind == ViewKind::comparison) {
    report = comparison_report(baseline.samples, samples, view);
    append(report.warnings, baseline.warnings);
    if (destination.format == Format::svg)
      report.document = difference(baseline, session, samples).document();
  } else {
    report = {.document = stack_profile(samples, session.report_style()).document(),
              .warnings = sample_warnings(samples)};
  }
  return as_page ? write_page(session, samples, report, baseline) : session.finish(std::move(report));
}

const Registration registration({
    .name = "cpu report",
    .summary = "Show which functions use the CPU",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Samples what is running, or reads the samples of a recording or a perf.data. Self is the share\n"
        "taken in a function itself, and Children adds all that it calls. Your own command needs no root.",
    .examples = "tsuite cpu report -- ./solver input.txt\n"
                "tsuite cpu report -p 1234 -d 10 -g  # the call tree\n"
                "tsuite cpu report -i perf.data --sort comm,dso\n"
                "tsuite cpu report -o cpu.svg  # a flame graph of ./tsuite.data\n"
                "tsuite cpu report --over-time  # then select a burst with --time\n"
                "tsuite cpu report -e probe:libc:malloc --sum-arg 1 -- ./loader  # who allocates\n"
                "tsuite cpu report --annotate parse_line\n"
                "tsuite cpu report -i after.data --baseline before.data",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::cpu_report_command
