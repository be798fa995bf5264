// One run of a command: the source that the options choose, the timeline over it, and the output.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cli/messages.hpp"
#include "cli/shared_options.hpp"

namespace tsuite::cli {

/// What a command wants of its session.
struct Plan {
  /// Captured in a live run, where the kernel has it. Stacks are read from a file only if asked for here.
  Features wants;
  /// The report fails without these, with a message that says how to record them.
  Features needs;
  /// A traced command does not narrow the report, and --call-graph defaults to none: `sched` and `block`.
  bool whole_machine = false;
  /// Never fall back on ./tsuite.data: `record` and `top`.
  bool always_live = false;
  /// Never fall back on a live trace: `info`.
  bool never_live = false;
  /// The command prints while it traces, so there is no progress line.
  bool prints_live = false;
  bool describe_other = false;  // see ReadOptions
  Nanos period;                 // see Scope
  Sampling sampling;            // for Feature::cpu_samples
  /// Read this file whatever the options say, with their filters: --baseline.
  std::string input;
};

class Session {
 public:
  /// Opens the source; a live trace starts here. So check the options, and open `output`, first.
  /// `output` is null for a command that writes no report.
  Session(const Arguments& arguments, const Plan& plan, Output* output);
  ~Session();

  Catalog& catalog();
  const TraceInfo& info() const;
  Timeline& timeline();
  bool live() const;

  /// Feeds the whole trace through the timeline to the observers. Then checks the plan's needs, and that the
  /// target and the window matched something.
  void play(std::initializer_list<Observer*> observers);
  /// For commands that want the events themselves: the next ones, and none at the end.
  std::span<const Event> next();
  /// Ends a live trace as Ctrl-C does, or a file where it is. What is already captured still arrives.
  void stop();

  /// The text of each of the trace's warnings, for Profile::render().
  std::vector<std::string> warning_texts() const;
  /// Writes the report, prints the warnings, and returns the exit status.
  int finish(Report report);
  /// The same without a report.
  int finish(const std::vector<Warning>& warnings = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tsuite::cli
