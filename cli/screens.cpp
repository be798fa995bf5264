#include "cli/screens.hpp"

#include <fmt/core.h>

#include "common/base/error.hpp"

namespace tsuite::cli {

void declare_screen_options(Options& options, Nanos usual_interval) {
  options.value("interval,I", "TIME",
                fmt::format("the time that each screen covers (default {}s)", usual_interval.seconds()));
  options.value("count,n", "N", "stop after this many screens");
}

Nanos read_screen_interval(const Arguments& arguments, Nanos usual) {
  const Nanos interval = arguments.duration("interval").value_or(usual);
  if (interval < 100_ms) throw UsageError("--interval must be at least 100ms");
  return interval;
}

Screens::Screens(const Arguments& arguments, CommandSession& session, Output& output, std::int64_t& left,
                 std::string first_title, Browser::Opener open)
    : session_(session), output_(output), left_(left) {
  if (!output.is_terminal() || !output.is_standard_output() || output.format() != Format::table ||
      !Terminal::is_capable()) {
    return;
  }
  const TableStyle style{.max_rows = output.row_limit(), .colour = output.style().colour};
  // A command may want the keyboard for itself.
  browser_.emplace(arguments.command.empty(), style, std::move(first_title), std::move(open));
}

void Screens::show(Report report, std::vector<std::string> names) {
  TraceSummary trace = session_.timeline().summary();
  if (browser_) {
    append(trace.warnings, report.warnings);
    browser_->show(std::move(report.tables.front()), std::move(names), trace.warning_texts());
  } else {
    output_.write_report(std::move(report), trace, true);
  }
  if (--left_ == 0) session_.stop();
}

void Screens::on_event(const Event& /*event*/, const Thread* /*thread*/) {
  if (!browser_ || browser_->attend()) return;
  left_ = 0;
  session_.stop();
}

}  // namespace tsuite::cli
