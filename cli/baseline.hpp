// --baseline: reading the earlier run, and setting the present one beside it.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "cli/command_session.hpp"
#include "common/render/comparison/comparison.hpp"

namespace tsuite::cli {

/// --baseline and --baseline-time, in the group that was declared last.
void declare_baseline_options(Options& options);

/// The file that --baseline names, if it was given. Throws UsageError.
std::optional<std::string> baseline_file(const Arguments& arguments);
/// Names, cgroups and CPUs mean the same in both runs; ids and times do not. With `lend_ids`, -p and -t still
/// narrow a baseline that names no target of its own.
std::unique_ptr<CommandSession> open_baseline(const Arguments& arguments, Plan plan, bool lend_ids);
/// The same doubts, said of the baseline.
std::vector<Warning> of_baseline(std::vector<Warning> warnings);

class Baseline {
 public:
  /// Plays a session, and sums it up.
  using Measure = std::function<Tally(CommandSession&)>;

  /// Reads the file, if the options name one. Do that before a live trace starts.
  Baseline(const Arguments& arguments, const Plan& plan, Format format, const Measure& measure);

  /// Nothing without --baseline. `session` has been played, and `measure` only sums it up.
  std::optional<Comparison> compare(CommandSession& session, const std::function<Tally()>& measure) const;

 private:
  std::optional<Tally> tally_;
  std::vector<Warning> warnings_;
  Features wanted_;
  Features features_;
  bool whole_machine_ = false;
  bool redacted_ = false;
  bool shares_stand_ins_ = false;
};

}  // namespace tsuite::cli
