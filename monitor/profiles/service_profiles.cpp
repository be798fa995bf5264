#include "monitor/profiles/service_profiles.hpp"

#include <algorithm>
#include <utility>

#include "common/base/ranges.hpp"
#include "common/render/profile/profile.hpp"
#include "monitor/wall_clock.hpp"

namespace tsuite::monitor {
namespace {

using FrameKind = ProfileFrame::Kind;

/// A gzip file ends with it.
std::size_t size_before_compression(std::string_view gzip) {
  std::size_t size = 0;
  for (std::size_t back = 1; back <= 4; ++back)
    size = size << 8U | static_cast<unsigned char>(gzip[gzip.size() - back]);
  return size;
}

}  // namespace

void ServiceProfiles::add(const offcpu::StackTimes& times, Span window) {
  window_ = {window_ ? window_->begin : window.begin, window.end};
  for (const auto& [site, spent] : times.sites) {
    Group& group = groups_[raw_group_of(*site.thread, timeline_.catalog(), grouping_.by)];
    const auto add_to = [&, &at = site](Weights& weights, Leaf leaf, Nanos time) {
      if (time > 0_ns) weights[{at.thread->comm, at.stack, leaf}] += time;
    };
    add_to(group.on_cpu, Leaf::none, spent.running);
    add_to(group.off_cpu, Leaf::none, spent.blocked);
    add_to(group.off_cpu, Leaf::run_queue, spent.run_queue);
    add_to(group.off_cpu, Leaf::preempted, spent.preempted);
    group.activity += spent.running + spent.run_queue + spent.preempted;
  }
}

std::vector<std::pair<std::string, ServiceProfiles::Group>> ServiceProfiles::take_groups() {
  std::vector<std::pair<std::string, Group>> groups;
  for (auto& [name, group] : std::exchange(groups_, {}))
    groups.emplace_back(group_name(name), std::move(group));
  if (groups.size() <= grouping_.most) return groups;
  sort_largest_first(groups, [](const auto& entry) { return entry.second.activity; });
  Group rest;
  for (; groups.size() > grouping_.most; groups.pop_back()) {
    for (const auto& [key, time] : groups.back().second.on_cpu) rest.on_cpu[key] += time;
    for (const auto& [key, time] : groups.back().second.off_cpu) rest.off_cpu[key] += time;
  }
  groups.emplace_back(other_group, std::move(rest));
  return groups;
}

std::vector<ServiceProfile> ServiceProfiles::take() {
  std::vector<ServiceProfile> profiles;
  if (!window_) return profiles;
  TraceSummary trace = timeline_.summary();
  trace.window = *std::exchange(window_, std::nullopt);
  const Nanos begin = wall_time_of(timeline_, trace.window.begin);
  trace.wall_time = begin.count() / (1_s).count();
  for (const auto& [name, group] : take_groups()) {
    const auto add = [&, &of = name](ServiceProfile::Kind kind, const Weights& weights, const char* measure) {
      if (weights.empty()) return;
      profiles.push_back({kind, service_of(of, grouping_.by), labels_of(of, grouping_.by), begin,
                          render_within_limits(weights, measure, trace)});
    };
    add(ServiceProfile::Kind::on_cpu, group.on_cpu, "cpu");
    add(ServiceProfile::Kind::off_cpu, group.off_cpu, "off_cpu");
  }
  return profiles;
}

std::string ServiceProfiles::render_within_limits(const Weights& weights, const char* measure,
                                                  const TraceSummary& trace) const {
  Ranking ranking(weights.begin(), weights.end());
  sort_largest_first(ranking, &Ranking::value_type::second);
  std::size_t kept = ranking.size() <= limits_.samples ? ranking.size() : limits_.samples - 1;
  for (;; kept /= 2) {
    std::string pprof = render(ranking, kept, measure, trace);
    if (kept == 0 || size_before_compression(pprof) <= limits_.bytes) return pprof;
  }
}

// Threads are frames, and not labels, as a server makes a series of each set of labels.
std::string ServiceProfiles::render(const Ranking& ranking, std::size_t kept, const char* measure,
                                    const TraceSummary& trace) const {
  const Catalog& catalog = timeline_.catalog();
  Profile profile("", Profile::Unit::nanoseconds, {.format = Format::pprof}, &catalog);
  profile.set_measures(measure);
  for (const auto& [key, time] : std::span(ranking).first(kept)) {
    const auto [comm, stack, leaf] = key;
    std::vector<ProfileFrame> frames = profile_frames(catalog, stack);
    if (frames.empty()) frames.push_back({std::string(pseudo_frame::no_stack), FrameKind::label});
    if (leaf != Leaf::none) {
      frames.push_back(
          {std::string(leaf == Leaf::preempted ? pseudo_frame::preempted : pseudo_frame::run_queue),
           FrameKind::run_queue});
    }
    if (frames.size() >= limits_.frames) {
      frames.erase(frames.begin(), frames.end() - static_cast<std::ptrdiff_t>(limits_.frames - 1));
      frames.front() = {std::string(quality_mark(Stack::Quality::truncated)), FrameKind::label};
    }
    frames.insert(frames.begin(), {group_name(catalog.name(comm)), FrameKind::thread});
    profile.add(frames, time.count());
  }
  Nanos rest;
  for (const auto& [key, time] : std::span(ranking).subspan(kept)) rest += time;
  const ProfileFrame others{"[other stacks]", FrameKind::label};
  profile.add({&others, 1}, rest.count());
  return profile.render(trace);
}

}  // namespace tsuite::monitor
