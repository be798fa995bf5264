#include <algorithm>
#include <array>

#include "cli/baseline.hpp"
#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/pages.hpp"
#include "cli/periods.hpp"
#include "common/base/error.hpp"
#include "page/timeline/timeline_json.hpp"
#include "sched/latency/report.hpp"

namespace tsuite::cli::sched_latency_command {
namespace {

using namespace sched;

constexpr std::int64_t most_outliers = 10'000;

std::vector<Format> formats() { return {Format::table, Format::json, Format::csv, Format::html}; }

void declare(Options& options) {
  options.value("by", "KEY", "a row for each thread (default), process, comm, cpu or cgroup");
  options.flag("per-thread", "the same as --by thread; so is -p with no id after it");
  options.bare_letter('p', "per-thread");
  options.value(
      "sort,s", "KEYS",
      "delay (default), wakeup, preempt, mean, p50, p99, max, runtime, switches, migrations, name, id");
  options.flag("blame", "split each delay among the threads, quotas and idle CPUs that caused it");
  options.value("worst", "N", "explain the N longest delays");
  options.value("over", "DURATION", "explain the delays longer than this; a bare number is in ms");
  options.flag("hist", "draw the distribution of delays; with --by, one for each row");
  declare_period_options(options);
  options.value("baseline", "FILE", "set a recording beside this run, matching rows by name");
  declare_source_options(options);
  declare_output_options(options, formats());
}

SortKey sort_key(const std::string& word) {
  struct Spelling {
    std::string_view word;
    SortKey key;
  };
  constexpr std::array<Spelling, 19> spellings = {{
      {"delay", SortKey::delay},
      {"total", SortKey::delay},
      {"wakeup", SortKey::wakeup},
      {"preempt", SortKey::preempt},
      {"mean", SortKey::mean},
      {"avg", SortKey::mean},
      {"p50", SortKey::p50},
      {"p99", SortKey::p99},
      {"max", SortKey::max},
      {"runtime", SortKey::runtime},
      {"switches", SortKey::switches},
      {"switch", SortKey::switches},
      {"migrations", SortKey::migrations},
      {"name", SortKey::name},
      {"comm", SortKey::name},
      {"id", SortKey::id},
      {"tid", SortKey::id},
      {"pid", SortKey::id},
      {"cpu", SortKey::id},
  }};
  for (const Spelling& spelling : spellings) {
    if (spelling.word == word) return spelling.key;
  }
  throw UsageError(
      "--sort has no key '" + word + "'",
      "use delay, wakeup, preempt, mean, p50, p99, max, runtime, switches, migrations, name or id");
}

LatencySettings read_settings(const Arguments& arguments) {
  LatencySettings settings{.blame = arguments.has("blame")};
  const auto by = arguments.choice("by", {"thread", "process", "comm", "cpu", "cgroup"});
  settings.grouping = static_cast<Grouping>(by.value_or(0));
  if (arguments.has("per-thread") && settings.grouping != Grouping::thread) {
    throw UsageError("-p with no id asks for a row for each thread, and --by for other rows",
                     "give one of them");
  }
  for (const std::string& word : arguments.list("sort")) settings.order.push_back(sort_key(word));
  settings.over = arguments.duration("over", 1_ms).value_or(0_ns);
  const auto worst = arguments.integer("worst", 1, most_outliers);
  settings.outliers = static_cast<std::size_t>(worst.value_or(arguments.has("over") ? most_outliers : 0));
  return settings;
}

Plan plan_for(const LatencySettings& settings) {
  Plan plan = scheduler_plan();
  if (settings.blame || settings.outliers > 0 || settings.grouping == Grouping::cgroup)
    plan.wants.add(Feature::cgroups);
  if (settings.grouping == Grouping::cgroup) plan.needs.add(Feature::cgroups);
  return plan;
}

LatencyView view_for(const Arguments& arguments, const Output& output) {
  LatencyView view{.style = output.report_style()};
  if (arguments.has("hist")) {
    const bool each = arguments.has("by") || arguments.has("per-thread");
    view.histograms = each ? LatencyView::Histograms::each_row : LatencyView::Histograms::overall;
  }
  return view;
}

/// One analysis serves all periods, as a quota's readings explain the time before them.
class PeriodPrinter : public Observer {
 public:
  PeriodPrinter(LatencyAnalysis& analysis, const LatencyView& view, const PeriodWriter& write)
      : analysis_(analysis), view_(view), write_(write) {}

  void on_window_end(Span window) override {
    // A trace that ends with a period leaves an empty one behind.
    if (window.empty() && printed_) return;
    printed_ = true;
    write_(render_latency(analysis_.result(), view_), window);
    analysis_.clear();
  }

  Dead dead_threads() const override { return Dead::forgotten; }

 private:
  LatencyAnalysis& analysis_;
  const LatencyView& view_;
  const PeriodWriter& write_;
  bool printed_ = false;
};

/// Its warnings include those of its trace.
LatencyReport read_baseline(const Arguments& arguments, Plan plan, const LatencySettings& settings) {
  plan.input = baseline_file(arguments).value_or("");
  CommandSession session(arguments, plan, nullptr);
  LatencyAnalysis analysis(session.timeline(), {.grouping = settings.grouping, .order = settings.order});
  session.play({&analysis});
  LatencyReport report = analysis.result();
  report.warnings = of_baseline(append(report.warnings, session.summary().warnings));
  return report;
}

int write_page(CommandSession& session, LatencyAnalysis& analysis, LatencyView view,
               const std::optional<LatencyReport>& baseline) {
  page::ActivityLog activity(session.timeline(), analysis);
  session.play({&analysis, &activity});
  const LatencyReport report = analysis.result();
  view.style = page::tables_style;
  page::Page page = begin_page("sched latency", session);
  if (baseline) {
    page.add_tables(page::changes_view,
                    {.tables = {render_comparison(*baseline, report, view).tables.front()}});
    page.warn(baseline->warnings);
  }
  page::add_delays(page, activity, session.timeline(), report.outliers->delays);
  return finish_page(std::move(page), session, page::delay_view, render_latency(report, view));
}

int run(const Arguments& arguments) {
  const Output::Settings destination = output_settings(arguments, formats());
  const bool as_page = destination.format == Format::html;
  LatencySettings settings = read_settings(arguments);
  if (as_page) settings.blame = true;
  if (as_page && settings.outliers == 0) settings.outliers = page::most_stalls;
  const Plan plan = plan_for(settings);
  Output output(destination);
  const LatencyView view = view_for(arguments, output);
  if (!as_page && !arguments.has("baseline") && !arguments.has("hist")) settings.rows = view.style.row_limit;
  if (arguments.has("interval")) {
    return report_periods(arguments, plan, output, [&](CommandSession& session, const PeriodWriter& write) {
      LatencyAnalysis analysis(session.timeline(), settings);
      PeriodPrinter printer(analysis, view, write);
      session.play({&analysis, &printer});
    });
  }
  std::optional<LatencyReport> baseline;
  if (arguments.has("baseline")) baseline = read_baseline(arguments, plan, settings);

  CommandSession session(arguments, plan, &output);
  LatencyAnalysis analysis(session.timeline(), settings);
  if (as_page) return write_page(session, analysis, view, baseline);
  session.play({&analysis});
  LatencyReport report = analysis.result();
  if (!baseline) return session.finish(render_latency(report, view));
  append(report.warnings, baseline->warnings);
  return session.finish(render_comparison(*baseline, report, view));
}

const Registration registration({
    .name = "sched latency",
    .summary = "How long threads waited for a CPU, and whose fault it was",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "A delay is time spent runnable but not running: from a wakeup or a preemption until the thread\n"
        "has a CPU. MEAN, P50, P99 and MAX describe single delays, and MAX AT is when the longest began,\n"
        "in the seconds that --time takes. A '>' marks a delay that went on beyond the trace.",
    .examples = "tsuite sched latency -d 5  # the whole machine, for five seconds\n"
                "tsuite sched latency --blame --comm redis-server -d 10  # who is in its way\n"
                "tsuite sched latency --worst 5 -p 1234 -d 10  # the story of its longest delays\n"
                "tsuite sched latency --by cgroup --interval 1s\n"
                "tsuite sched latency -i after.data --baseline before.data",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::sched_latency_command
