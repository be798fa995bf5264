// tsuite lock report, and lock contention: the same report, grouped by caller.
#include <fmt/core.h>

#include <algorithm>

#include "cli/baseline.hpp"
#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/pages.hpp"
#include "cli/periods.hpp"
#include "common/base/error.hpp"
#include "common/base/strings.hpp"
#include "lock/analysis.hpp"
#include "lock/report/render.hpp"
#include "lock/report/tally.hpp"

namespace tsuite::cli::lock_report_command {
namespace {

using lock::Field;
using lock::View;

std::vector<Format> formats() {
  return {Format::table, Format::json, Format::csv, Format::folded, Format::svg, Format::pprof, Format::html};
}

void declare(Options& options) {
  options.group("Views");
  options.value("by", "VIEW", "a row for each lock, caller, thread, holder, kind or name");
  options.flag("lock-addr,l", "--by lock");
  options.flag("combine-locks,c", "--by name: locks of the same name share a row");
  options.flag("threads", "--by thread; so is -t with no id after it");
  options.bare_letter('t', "threads");
  options.value("key,k", "FIELD", "sort by this field (default: wait_total)");
  options.value("field,F", "FIELDS", "columns, from " + join(lock::field_names(), ", "));
  options.flag("idle", "also list idle waiting: conditions, joins, barriers and parked threads");
  options.flag("hist", "the distribution of each top row's waits");
  options.flag("verbose,v", "whole stacks under each row");
  options.value("stacks", "SIDE", "whose stacks folded, svg and pprof hold: waiters (default) or holders");
  options.value("field-separator,x", "TEXT", "write CSV with this separator");
  declare_baseline_options(options);
  declare_period_options(options);
  options.group("Filters");
  options.value("type-filter,Y", "KINDS", "only these kinds, such as spinlock, rwsem:W or user-mutex");
  options.value("lock-filter,L", "LOCKS", "only these locks, by name, glob or address");
  options.value("callstack-filter,S", "NAMES",
                "only waiters whose stack has a function containing one of these");
  options.clash('b', "tsuite needs no BPF; leave it out");
  declare_source_options(options);
  declare_output_options(options, formats());
}

View read_view(const Arguments& arguments, View usual) {
  std::vector<View> views;
  if (const auto choice = arguments.choice("by", lock::view_names()))
    views.push_back(static_cast<View>(*choice));
  if (arguments.has("lock-addr")) views.push_back(View::lock);
  if (arguments.has("combine-locks")) views.push_back(View::name);
  if (arguments.has("threads")) views.push_back(View::thread);
  if (views.empty()) return usual;
  if (std::count(views.begin(), views.end(), views.front()) != std::ssize(views)) {
    throw UsageError("--by, -l, -c and -t each choose what a row is", "give only one of them");
  }
  return views.front();
}

lock::Settings read_settings(const Arguments& arguments, View usual_view) {
  lock::Settings settings{.view = read_view(arguments, usual_view),
                          .idle = arguments.has("idle"),
                          .locks = arguments.list("lock-filter"),
                          .functions = arguments.list("callstack-filter")};
  if (const auto key = arguments.choice("key", lock::field_names())) settings.sort = static_cast<Field>(*key);
  for (const std::string& kind : arguments.list("type-filter")) {
    settings.kinds.push_back(lock::parse_kind_filter(kind));
    settings.idle |= is_idle(settings.kinds.back().kind);
  }
  return settings;
}

lock::ReportOptions read_report_options(const Arguments& arguments) {
  lock::ReportOptions options{
      .histograms = arguments.has("hist"),
      .whole_stacks = arguments.has("verbose"),
      .side = static_cast<lock::Side>(arguments.choice("stacks", {"waiters", "holders"}).value_or(0))};
  const std::vector<std::string> names = lock::field_names();
  for (const std::string& name : arguments.list("field")) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end())
      throw UsageError(fmt::format("--field: '{}' is not a field", name), "use " + join(names, ", "));
    options.fields.push_back(static_cast<Field>(found - names.begin()));
  }
  return options;
}

Output::Settings read_output(const Arguments& arguments) {
  Output::Settings settings = output_settings(arguments, formats());
  if (const auto separator = arguments.text("field-separator")) {
    if (separator->empty()) throw UsageError("-x needs a separator", "try -x,");
    if (settings.format != Format::csv && (arguments.has("format") || settings.format != Format::table)) {
      throw UsageError("-x writes CSV, and another format was asked for", "leave one of them out");
    }
    settings.format = Format::csv;
    settings.separator = *separator;
  }
  if (arguments.has("stacks") && settings.format != Format::html && !holds_stacks(settings.format)) {
    if (arguments.has("format") || settings.format != Format::table) {
      throw UsageError("--stacks goes with the formats folded, svg and pprof", "try -o locks.svg");
    }
    settings.format = Format::folded;
  }
  if (arguments.has("hist") && settings.format != Format::table && settings.format != Format::json &&
      settings.format != Format::html) {
    throw UsageError("--hist goes with the formats table, json and html", "try --format json");
  }
  return settings;
}

int write_page(CommandSession& session, const lock::LockResult& result, const lock::ReportOptions& options,
               const std::optional<Comparison>& comparison) {
  const auto flame = [&](lock::Side side) {
    return lock::lock_profile(result, session.catalog(), side, page::flame_style);
  };
  return finish_page(begin_page("lock report", session, comparison), session, page::locks_view,
                     lock::lock_report(result, session.catalog(), options, page::tables_style),
                     {{{"waiters", "Waiters"}, flame(lock::Side::waiters)},
                      {{"holders", "Holders"}, flame(lock::Side::holders)}});
}

int run_in_periods(const Arguments& arguments, const Plan& plan, Output& output,
                   const lock::Settings& settings, const lock::ReportOptions& options) {
  return report_periods(arguments, plan, output, [&](CommandSession& session, const PeriodWriter& write) {
    Periodic<lock::LockAnalysis> periods(
        session.timeline(),
        [&] { return std::make_unique<lock::LockAnalysis>(session.timeline(), settings); },
        [&](lock::LockAnalysis& analysis, Span window) {
          write(lock::lock_report(analysis.result(), session.catalog(), options, session.report_style()),
                window);
        });
    session.play({&periods});
  });
}

int run(const Arguments& arguments, View usual_view) {
  lock::Settings settings = read_settings(arguments, usual_view);
  lock::ReportOptions options = read_report_options(arguments);
  Output output(read_output(arguments));
  options.most_histograms = output.row_limit().value_or(options.most_histograms);
  const bool for_reading = output.format() == Format::table || output.format() == Format::html;
  settings.joins_spinlocks = for_reading && !arguments.has("lock-addr") && !arguments.has("by");
  options.sums_trivial = output.format() == Format::table && !output.row_limit() && !settings.filters() &&
                         !arguments.has("key") && !options.histograms;
  const Plan plan{.wants = {Feature::switches, Feature::wakeups, Feature::switch_stacks,
                            Feature::waker_stacks, Feature::calls, Feature::kernel_locks,
                            Feature::lock_releases, Feature::lock_owners, Feature::runtime_waits}};
  if (arguments.has("interval")) return run_in_periods(arguments, plan, output, settings, options);
  const auto analyse = [&](CommandSession& session) {
    lock::LockAnalysis analysis(session.timeline(), settings);
    session.play({&analysis});
    return analysis.result();
  };
  const auto tally = [&](CommandSession& session, const lock::LockResult& result) {
    return lock::tally(result, session.catalog(), session.timeline().window().length(), options.side);
  };
  const Baseline baseline(arguments, plan, output.format(),
                          [&](CommandSession& earlier) { return tally(earlier, analyse(earlier)); });
  CommandSession session(arguments, plan, &output);
  const lock::LockResult result = analyse(session);
  const auto comparison = baseline.compare(session, [&] { return tally(session, result); });
  if (output.format() == Format::html) return write_page(session, result, options, comparison);
  return session.finish(
      with_comparison(lock::lock_report(result, session.catalog(), options, session.report_style()),
                      comparison, output.report_style()));
}

const Registration by_lock({
    .name = "lock report",
    .summary = "Contended kernel and user locks: who waits, where, and who made them wait",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Ranks the kernel's locks and programs' own (pthread, Rust, the GIL, Java monitors, LWLocks) by the\n"
        "time spent waiting for them. Under each are the waiters' call sites and the holders'. A wait runs\n"
        "until the waiter is back on a CPU. Idle waiting, such as on a condition, is summed apart.",
    .examples = "tsuite lock report -p 1234 -d 5  # one process\n"
                "tsuite lock report -a -d 5  # the whole machine\n"
                "tsuite lock report --by holder -- ./server  # who makes the others wait\n"
                "tsuite lock report -L ledger_mutex --hist -p 1234  # one lock's distribution\n"
                "tsuite lock report --stacks holders -o held.svg -p 1234  # where the locks were held\n"
                "tsuite lock report -i perf.data  # from 'perf lock record'",
    .declare = declare,
    .run = [](const Arguments& arguments) { return run(arguments, View::lock); },
});

const Registration by_caller({
    .name = "lock contention",
    .summary = "The lock report, with a row for each calling function",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "The same as 'tsuite lock report --by caller'. The caller is the first function outside the locking\n"
        "code, in the kernel or in the program.",
    .examples = "tsuite lock contention -a -d 5\n"
                "tsuite lock contention -Y spinlock,rwsem:W -k wait_max -E 10 -a -d 5\n"
                "tsuite lock contention -t -i perf.data  # a row for each thread",
    .declare = declare,
    .run = [](const Arguments& arguments) { return run(arguments, View::caller); },
});

}  // namespace
}  // namespace tsuite::cli::lock_report_command
