#include "cli/trace_stacks.hpp"

#include "cli/messages.hpp"
#include "common/base/error.hpp"
#include "offcpu/stack_report.hpp"
#include "oncpu/profile/profile_report.hpp"
#include "oncpu/profile/stack_profile.hpp"
#include "session/open_trace.hpp"
#include "session/session.hpp"

namespace tsuite::cli {

TraceStacks stacks_of_trace(std::unique_ptr<Input> input, ReadOptions options) {
  const std::string name = input->name();
  options.counted = "";
  Session session({.source = [&](Catalog& catalog) { return open_trace(std::move(input), options, catalog); },
                   .on_progress = ProgressLine("reading")});
  // Text tells what it holds only at its end, and a pipe can be read only once.
  const offcpu::StackReportSettings settings;
  offcpu::StackTimesAnalysis waits(session.timeline(), settings.analysis);
  oncpu::SampleCollector collector(session.timeline(), {});
  session.play({&waits, &collector});
  ProgressLine::clear();

  const TraceSummary summary = session.summary();
  const oncpu::Samples samples = collector.take();
  const Features features = session.info().features;
  const bool has_waits = features.has(Feature::switch_stacks) || features.has(Feature::off_cpu_totals);
  TraceStacks stacks{.warnings = summary.warnings};
  if (features.has(Feature::cpu_samples) && !samples.stacks.empty()) {
    if (has_waits) inform(name + " also has waits; `tsuite offcpu -i FILE -o off.svg` draws those");
    const Profile profile = oncpu::stack_profile(samples, {Format::folded});
    stacks.folded = profile.render(summary);
    stacks.title = profile.title();
    stacks.unit = profile.folded_unit();
    append(stacks.warnings, oncpu::sample_warnings(samples));
  } else if (has_waits) {
    const Report report = offcpu::report_stacks(session.timeline(), waits.result(), settings);
    stacks.folded = report.document(summary);
    stacks.title = "Off-CPU time";
    stacks.unit = "us";
    append(stacks.warnings, report.warnings);
  }
  if (!stacks.folded.empty()) return stacks;
  warn(stacks.warnings);
  throw Error(name + " is a trace with neither samples nor waits with stacks to draw",
              "record them with tsuite cpu record, tsuite record, or perf record -g");
}

}  // namespace tsuite::cli
