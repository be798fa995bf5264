// Commands that give a result for each period, for as long as they run.
#pragma once

#include <functional>

#include "cli/command_session.hpp"
#include "session/periodic.hpp"

namespace tsuite::cli {

/// --interval and --max-growth, in the group that was declared last.
void declare_period_options(Options& options, const std::string& interval_help = "print a report this often");

/// Hands `play` a session with the plan's periods, which it must play to the end. A live one is followed by
/// another whenever memory has grown. `play` returns the exit status, and so does this.
int play_sessions(const Arguments& given, Plan plan, Output* output,
                  const std::function<int(CommandSession&)>& play);

/// Makes a report say which period it is of.
void mark_period(Report& report, Span window, Format format);

using PeriodWriter = std::function<void(Report, Span window)>;
/// --interval: `play` plays a session, and gives each period's report to the writer.
int report_periods(const Arguments& arguments, Plan plan, Output& output,
                   const std::function<void(CommandSession&, const PeriodWriter&)>& play);

}  // namespace tsuite::cli
