#include "cli/baseline.hpp"

#include "common/base/error.hpp"
#include "common/event/doubt_table.hpp"

namespace tsuite::cli {
namespace {

/// What moves time from one row to another, if only one run has it.
constexpr std::pair<Feature, std::string_view> telling_features[] = {
    {Feature::wakeups, "wakeups"},
    {Feature::switch_stacks, "stacks"},
    {Feature::calls, "the arguments of calls"},
    {Feature::kernel_locks, "the events of kernel locks"},
};

}  // namespace

void declare_baseline_options(Options& options) {
  options.value("baseline", "FILE", "compare with this earlier recording; -o FILE.svg draws the difference");
  options.value("baseline-time", "A,B", "only this window of the baseline");
}

std::optional<std::string> baseline_file(const Arguments& arguments) {
  std::optional<std::string> file = arguments.text("baseline");
  if (file == "") throw UsageError("--baseline needs a file's name");
  if (!file && arguments.has("baseline-time")) throw UsageError("--baseline-time needs --baseline");
  return file;
}

std::unique_ptr<CommandSession> open_baseline(const Arguments& arguments, Plan plan, bool lend_ids) {
  plan.input = baseline_file(arguments).value_or("");
  Arguments shared;
  const auto share = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (arguments.has(name)) shared.values[name] = arguments.values.at(name);
    }
  };
  share({"comm", "cgroup", "all", "cpus", "self", "symfs", "kallsyms", "keep-dead"});
  if (const auto window = arguments.text("baseline-time")) shared.values["time"] = {*window};
  if (lend_ids && (arguments.has("pid") || arguments.has("tid")) && plan.input != "-" &&
      CommandSession(shared, plan, nullptr).info().target.everything())
    share({"pid", "tid"});
  share({"redact"});
  return std::make_unique<CommandSession>(shared, plan, nullptr);
}

std::vector<Warning> of_baseline(std::vector<Warning> warnings) {
  std::erase_if(warnings, std::mem_fn(&Warning::minor));
  for (Warning& warning : warnings)
    warning = {"baseline_" + warning.name, 0, doubt("baseline", warning.text()).message};
  return warnings;
}

Baseline::Baseline(const Arguments& arguments, const Plan& plan, Format format, const Measure& measure) {
  if (!baseline_file(arguments)) return;
  if (arguments.has("interval")) throw UsageError("--baseline compares whole runs", "leave out --interval");
  if (format == Format::folded || format == Format::pprof)
    throw UsageError("--baseline has no form in this format", "use table, json, csv, svg or html");
  try {
    const std::unique_ptr<CommandSession> session = open_baseline(arguments, plan, true);
    tally_ = measure(*session);
    warnings_ = session->summary().warnings;
    warnings_ = of_baseline(append(warnings_, tally_->warnings));
    features_ = session->info().features;
    whole_machine_ = session->timeline().scope().target.everything();
    wanted_ = plan.wants;
    redacted_ = session->summary().warns_of("redacted");
    shares_stand_ins_ = arguments.has("redact") || arguments.text("baseline") == arguments.text("input");
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error(doubt("baseline", error.what()).message, error.hint());
  }
}

std::optional<Comparison> Baseline::compare(CommandSession& session,
                                            const std::function<Tally()>& measure) const {
  if (!tally_) return std::nullopt;
  Comparison comparison = tsuite::compare(*tally_, measure());
  comparison.warnings = warnings_;
  if (whole_machine_ != session.timeline().scope().target.everything())
    comparison.warnings.push_back(doubt("unlike_targets"));
  if (!shares_stand_ins_ && (redacted_ || session.summary().warns_of("redacted")))
    comparison.warnings.push_back(doubt("unlike_stand_ins"));
  for (const auto& [feature, words] : telling_features) {
    if (wanted_.has(feature) && features_.has(feature) != session.info().features.has(feature))
      comparison.warnings.push_back(doubt("unlike_traces", words));
  }
  return comparison;
}

}  // namespace tsuite::cli
