// The session that a command's options ask for, with its messages and its output.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/messages.hpp"
#include "cli/redaction.hpp"
#include "cli/shared_options.hpp"
#include "session/session.hpp"

namespace tsuite::cli {

/// What a command wants of its session.
struct Plan {
  /// Captured in a live run, where the kernel has it. Stacks are read from a file only if asked for here.
  Features wants;
  /// The report fails without these, with a message that says how to record them.
  Features needs;
  Features instead;  // see SessionRequest
  /// A traced command does not narrow the report, and --call-graph defaults to none: `sched` and `block`.
  bool whole_machine = false;
  /// Never fall back on ./tsuite.data: `record` and `top`.
  bool always_live = false;
  /// Never fall back on a live trace: `info`.
  bool never_live = false;
  /// The command prints while it traces, so there is no progress line.
  bool prints_live = false;
  bool describe_other = false;         // see ReadOptions
  std::optional<std::string> counted;  // the same
  Nanos period;                        // see Scope
  Sampling sampling;                   // for Feature::cpu_samples
  Pace pace = Pace::brief;
  /// Read this file whatever the options say, with their filters: --baseline.
  std::string input;
};

/// For the reports of the scheduler's events.
inline Plan scheduler_plan() {
  return {
      .wants = {Feature::switches, Feature::wakeups}, .needs = {Feature::switches}, .whole_machine = true};
}

class CommandSession : public Session {
 public:
  /// A live trace starts here. So check the options, and open `output`, first.
  /// `output` is null for a command that writes no report.
  CommandSession(const Arguments& arguments, const Plan& plan, Output* output);
  ~CommandSession();

  /// As Session's, but the trace's warnings are printed before a failure, which they may explain.
  void play(std::initializer_list<Observer*> observers, const std::function<bool()>& found_target = {});
  /// The output's, with the means to find source lines: for reports of stacks.
  ReportStyle report_style();
  /// Writes the report, prints the warnings, and returns the exit status.
  int finish(Report report);
  /// The same without a report.
  int finish(const std::vector<Warning>& warnings = {});

 private:
  CommandSession(const Arguments& arguments, PreparedRequest prepared, Output* output);

  int earlier_status_;  // see PreparedRequest
  Output* output_;
  std::string symfs_;
  bool told_cost_ = false;  // in the report
};

}  // namespace tsuite::cli
