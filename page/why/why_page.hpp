// The page of `why`: its findings, and every other report as their evidence.
#pragma once

#include "block/latency.hpp"
#include "lock/analysis.hpp"
#include "offcpu/stack_times.hpp"
#include "oncpu/profile/samples.hpp"
#include "page/page.hpp"
#include "page/timeline/activity.hpp"
#include "sched/latency/latency.hpp"
#include "why/analysis/analysis.hpp"
#include "why/path/path_log.hpp"
#include "why/report/render.hpp"

namespace tsuite::page {

class WhyEvidence {
 public:
  /// Adds its observers to the timeline, which must not have been fed yet.
  WhyEvidence(Timeline& timeline, const why::WhyAnalysis& analysis);

  /// Once the timeline has finished. `path` may be null.
  void fill(Page& page, const why::WhyResult& result, const why::ScreenSettings& screen,
            const why::PathLog* path);

 private:
  void add_findings(Page& page, const why::WhyResult& result, bool fold) const;
  void add_flames(Page& page, const why::WhyResult& result);
  void add_tables(Page& page);
  bool has(Feature feature) const { return timeline_.info().features.has(feature); }

  const Timeline& timeline_;
  ActivityLog activity_;
  offcpu::StackTimesAnalysis off_cpu_;
  offcpu::StackTimesAnalysis wall_;
  oncpu::SampleCollector samples_;
  lock::LockAnalysis locks_;
  sched::LatencyAnalysis delays_;
  block::LatencyAnalysis disks_;
};

}  // namespace tsuite::page
