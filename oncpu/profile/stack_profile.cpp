#include "oncpu/profile/stack_profile.hpp"

#include <fmt/core.h>

namespace tsuite::oncpu {

Profile stack_profile(const Samples& samples, const ReportStyle& style) {
  const std::string counter(samples.catalog->name(samples.counter));
  Profile profile(fmt::format("{} ({})", samples.are_calls() ? "Calls" : "On-CPU profile", counter),
                  samples.time ? Profile::Unit::nanoseconds : Profile::Unit::samples, style, samples.catalog);
  // pprof has a column of samples already, and finds a column by its name.
  const bool bare = samples.lacks_periods() && style.format != Format::pprof;
  profile.set_measures(samples.time ? "cpu" : (bare ? "samples" : counter), "samples");
  for (const SampledStack& sampled : samples.stacks) {
    std::vector<ProfileFrame> frames = profile_frames(*samples.catalog, sampled.stack);
    if (frames.empty()) frames.push_back({"[unknown]", ProfileFrame::Kind::label});
    frames.insert(frames.begin(), {sampled.thread.comm.value_or("[unknown]"), ProfileFrame::Kind::thread});
    const Amount amount = samples.amount(sampled.counts);
    profile.add(frames, amount.time ? amount.time->count() : static_cast<std::int64_t>(amount.events),
                sampled.thread, amount.samples);
  }
  return profile;
}

}  // namespace tsuite::oncpu
