// Runs `why` on a story.
#pragma once

#include "tests/support/story.hpp"
#include "why/analysis/analysis.hpp"

namespace tsuite::why {

inline WhyResult explain(test::Story& story, const Settings& settings = {}, std::size_t* size = nullptr) {
  sched::Blame blame(story.timeline());
  WhyAnalysis analysis(story.timeline(), blame, settings);
  story.play({&blame, &analysis});
  if (size != nullptr) *size = analysis.size();
  return analysis.result();
}

inline const ThreadTimes& times_of(const WhyResult& result, int tid) {
  for (const ThreadTimes& times : result.threads) {
    if (times.thread->name.tid == tid) return times;
  }
  throw std::out_of_range("no such thread");
}

}  // namespace tsuite::why
