// What held threads up: the ends of the chains behind their hold-ups, gathered by cause.
#pragma once

#include <optional>
#include <vector>

#include "why/report/cause_lines.hpp"

namespace tsuite::why {

struct Victim {
  const ThreadTimes* thread = nullptr;
  Nanos time;
};

/// Goroutines that were held up in one way.
struct HeldTasks {
  tasks::Waiting sum;  // with the stack of its largest part
  double mean = 0;     // how many were waiting
  std::vector<std::string> functions;
};

struct Finding {
  FindingKind kind = FindingKind::unknown;
  Nanos time;
  std::vector<Victim> victims;  // largest first
  Nanos longest;                // of the stalls that it caused, if that is a long one
  bool estimated = false;
  bool unsure = false;             // see Verdict
  std::optional<HeldTasks> tasks;  // in place of victims and of all that follows
  /// Where the threads nearest to the cause waited. Nothing if they were only runnable.
  std::optional<CauseLine> wait;
  /// What the culprit, or several of one name, were doing, largest first. Empty if nobody is known.
  std::vector<CauseLine> culprit;
  /// For the run queue and quotas: the threads that were runnable, and what they were behind, largest first.
  std::vector<const Participant*> queued;
  std::vector<sched::Culprit> delays;
  std::optional<Obstacle> obstacle;
  std::vector<OpenWait> cycle;  // of a deadlock
  const BlockedLoop* loop = nullptr;

  Nanos culprit_time() const;
};

struct HeldTime {
  const Participant* thread = nullptr;
  FindingKind kind = FindingKind::unknown;
  Nanos time;
};

struct Findings {
  std::vector<Finding> list;        // longest first
  std::vector<FindingKind> stalls;  // the kind of each of the result's stalls
  /// Large waits that may or may not be hold-ups.
  std::vector<CauseLine> unclear;
  /// All of each thread's hold-ups, those too small for a finding included.
  std::vector<HeldTime> held;
};

/// They point into `result`.
Findings find_causes(const WhyResult& result);

struct Wording {
  std::string summary;  // one sentence
  std::string advice;
  std::string object;
};

/// The text is as the trace has it, and not yet printable.
Wording word_finding(const Finding& finding);
/// What a healthy target, or a trace that cannot tell, gets in the place of findings.
std::string word_no_findings(const WhyResult& result, const Findings& findings);

/// Over several threads, hottest first.
std::vector<HotFunction> hottest_of(const std::vector<const Participant*>& threads);

}  // namespace tsuite::why
