#include "offcpu/stack_doubts.hpp"

#include <fmt/core.h>

#include <map>

#include "common/base/text.hpp"
#include "common/event/doubt_table.hpp"
#include "common/frames/coverage.hpp"

namespace tsuite::offcpu {
namespace {

/// A smaller share of time without a stack shows in the profile, and needs no warning.
constexpr double notable_share = 0.02;
/// The least that does not print as 0.0%.
constexpr double visible_share = 0.0005;

void warn_of_shares(const StackQuality& quality, Nanos waker_estimated, std::vector<Warning>& warnings) {
  if (const double share = ratio(quality.estimated, quality.off_cpu); share >= visible_share) {
    warnings.push_back(doubt("estimated_stacks", format_share(share)));
  }
  if (const double share = ratio(waker_estimated, quality.off_cpu); share >= visible_share) {
    warnings.push_back(doubt("estimated_waker_stacks", format_share(share)));
  }
  if (const double share = ratio(quality.no_stack, quality.off_cpu); share >= notable_share) {
    warnings.push_back(doubt("missing_stacks", format_share(share), pseudo_frame::no_stack));
  }
}

/// Of the frames that are shown: with -K, nobody need hear that user frames lack names.
std::vector<Warning> coverage_warnings(const Catalog& catalog, const StackTimes& times,
                                       FrameSettings::Spaces spaces) {
  std::map<StackId, Nanos> weights;
  for (const SiteTimes& entry : times.sites) weights[entry.site.stack] += entry.times.total();
  weights.erase(StackId::none);

  Catalog shown;
  const auto copy_name = [&](NameId id) { return id == NameId::none ? id : shown.intern(catalog.name(id)); };
  StackCoverage coverage(shown);
  const bool kernel_only = spaces == FrameSettings::Spaces::kernel;
  for (const auto& [id, weight] : weights) {
    const Stack stack = catalog.stack(id);
    std::vector<FrameId> frames;
    for (const FrameId frame_id : stack.frames) {
      Frame frame = catalog.frame(frame_id);
      if (spaces != FrameSettings::Spaces::both && (frame.space == Frame::Space::kernel) != kernel_only)
        continue;
      for (NameId* name : {&frame.function, &frame.module, &frame.build_id}) *name = copy_name(*name);
      frames.push_back(shown.intern(frame));
    }
    coverage.add(shown.intern(Stack{frames, kernel_only ? Stack::Quality::whole : stack.quality}), weight);
  }
  return coverage.warnings();
}

void warn_of_features(const Features& features, const StackSettings& settings,
                      std::vector<Warning>& warnings) {
  if (settings.wall && !features.has(Feature::cpu_samples)) {
    warnings.push_back(doubt("no_cpu_samples"));
  }
  if (settings.wakers && !features.has(Feature::waker_stacks)) {
    warnings.push_back(doubt("no_waker_stacks:offcpu"));
  }
}

void warn_of_filters(const StackTimes& times, std::vector<Warning>& warnings) {
  if (times.stateless > 0_ns) {
    warnings.push_back(doubt("unknown_states", format_duration(times.stateless)));
  }
  count_doubt(warnings, "unknown_roles", times.roleless_threads);
  if (times.sites.empty()) {
    warnings.push_back(doubt("no_waits"));
  }
}

}  // namespace

StackQuality measure_quality(const Catalog& catalog, const StackTimes& times) {
  StackQuality quality;
  for (const auto& [site, site_times] : times.sites) {
    const Nanos time = site_times.off_cpu();
    quality.off_cpu += time;
    quality.estimated += site_times.estimated;
    if (site.origin == Site::Origin::wait && site.stack == StackId::none) quality.no_stack += time;
    if (catalog.stack(site.stack).quality == Stack::Quality::truncated) quality.truncated += time;
    if (catalog.stack(site.stack).quality == Stack::Quality::inferred) quality.inferred += time;
  }
  return quality;
}

std::vector<Warning> stack_warnings(const Timeline& timeline, const StackSettings& settings,
                                    const FrameSettings& frames, const StackTimes& times,
                                    const StackRows& rows) {
  std::vector<Warning> warnings;
  warn_of_filters(times, warnings);
  warn_of_features(timeline.info().features, settings, warnings);
  warn_of_shares(measure_quality(timeline.catalog(), times), times.waker_estimated, warnings);
  append(warnings, coverage_warnings(timeline.catalog(), times, frames.spaces));
  if (rows.lacks_debug_info) {
    warnings.push_back(doubt("no_debug_info"));
  }
  return warnings;
}

}  // namespace tsuite::offcpu
