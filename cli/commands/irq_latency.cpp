#include "cli/command.hpp"
#include "cli/command_session.hpp"
#include "cli/pages.hpp"
#include "irq/render.hpp"

namespace tsuite::cli::irq_latency_command {
namespace {

const std::vector<Format> formats = {Format::table, Format::json, Format::csv, Format::html};

void declare(Options& options) {
  options.value("by", "KEY", "a row for each handler (the default), each handler on a cpu, or each thread");
  options.flag("hist", "draw the distribution of time for each handler");
  declare_source_options(options);
  declare_output_options(options, formats);
}

int run(const Arguments& arguments) {
  const auto grouping =
      static_cast<irq::Grouping>(arguments.choice("by", {"handler", "cpu", "thread"}).value_or(0));
  Output output(output_settings(arguments, formats));
  CommandSession session(arguments, {.needs = {Feature::interrupts}, .whole_machine = true}, &output);
  irq::LatencyAnalysis analysis(session.timeline());
  session.play({&analysis});
  const bool as_page = output.format() == Format::html;
  Report report = irq::render_latency(analysis.result(), as_page ? page::tables_style : output.report_style(),
                                      grouping, arguments.has("hist"));
  return as_page ? finish_page(begin_page("irq latency", session), session, page::interrupts_view, report)
                 : session.finish(std::move(report));
}

const Registration registration({
    .name = "irq latency",
    .summary = "How long interrupts and softirqs take, and which threads lose that time",
    .usage = "[OPTIONS] [SECONDS] [-- COMMAND]",
    .description =
        "Times each run of an interrupt's handler or a softirq, without the interrupts that came during it.\n"
        "A softirq's delay runs from its raising to its start. A target keeps only those on its threads.",
    .examples = "tsuite irq latency 10  # the whole machine, for ten seconds\n"
                "tsuite irq latency -C 2,3 --by cpu -d 5  # what disturbs two isolated CPUs\n"
                "tsuite irq latency -p 812 -d 5  # what interrupts one process",
    .declare = declare,
    .run = run,
});

}  // namespace
}  // namespace tsuite::cli::irq_latency_command
