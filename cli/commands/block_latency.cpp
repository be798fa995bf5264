#include "block/latency.hpp"
#include "block/render.hpp"
#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/pages.hpp"

namespace tsuite::cli::block_latency_command {
namespace {

const std::vector<Format> formats = {Format::table, Format::json, Format::csv, Format::html};

void declare(Options& options) {
  options.flag("hist", "draw the distribution of latency for each device and operation");
  options.value("over", "DURATION", "list each request that takes longer; a bare number is in ms");
  declare_source_options(options);
  declare_output_options(options, formats);
}

int write_page(CommandSession& session, block::LatencyAnalysis& analysis, std::optional<Nanos> over,
               bool histograms) {
  Table slow{.title = "Slow requests", .columns = block::slow_fields({}).columns()};
  const auto add_row = [&](const block::SlowRequest& request) {
    if (slow.admits_row(page::tables_style.row_limit)) slow.rows.push_back(block::slow_fields(request).row());
  };
  if (over) analysis.report_slow(*over, add_row);
  session.play({&analysis});
  Report tables = block::render_latency(analysis.result(), page::tables_style, histograms);
  if (over) tables.tables.push_back(std::move(slow));
  return finish_page(begin_page("block latency", session), session, page::disks_view, tables);
}

int run(const Arguments& arguments) {
  const std::optional<Nanos> over = arguments.duration("over", 1_ms);
  Output output(output_settings(arguments, formats));
  const Plan plan{.wants = {Feature::block_io}, .needs = {Feature::block_io}, .whole_machine = true};
  CommandSession session(arguments, plan, &output);

  block::LatencyAnalysis analysis(session.timeline());
  if (output.format() == Format::html) return write_page(session, analysis, over, arguments.has("hist"));
  std::optional<RowStream> slow;
  if (over) {
    slow.emplace(output, "slow", block::slow_fields({}).columns());
    analysis.report_slow(*over,
                         [&](const block::SlowRequest& request) { slow->add(block::slow_fields(request)); });
  }
  session.play({&analysis});
  return session.finish(
      block::render_latency(analysis.result(), output.report_style(), arguments.has("hist")));
}

const Registration registration({
    .name = "block latency",
    .summary = "How long block I/O takes, by device, operation and thread",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Times each block request. Queue time runs from its creation until the driver takes it, and\n"
        "service time from then until it completes. A request belongs to the thread that created it.",
    .examples = "tsuite block latency 10  # the whole machine, for ten seconds\n"
                "tsuite block latency -p 812 --hist  # one process's requests, with distributions\n"
                "tsuite block latency --over 10ms  # list the slow requests",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::block_latency_command
