#include "sched/blame/occupancy.hpp"

#include <algorithm>

#include "common/timeline/folding.hpp"

namespace tsuite::sched {

void Occupancy::add(const Run& run) {
  if (run.cpu == no_cpu || run.span.empty()) return;
  if (run.cpu >= lanes_.size()) lanes_.resize(run.cpu + 1U);
  std::vector<Slice>& slices = lanes_[run.cpu].slices;
  while (!slices.empty() && slices.back().span.begin >= run.span.begin) slices.pop_back();
  if (!slices.empty()) slices.back().span.end = std::min(slices.back().span.end, run.span.begin);
  if (!run.unknown) slices.push_back({run.span, run.thread, run.priority, run.thread == nullptr});
}

void Occupancy::catch_up(const Timeline& timeline, Cpu cpu, Nanos until) {
  Run run = timeline.current_run(cpu);
  run.span.end = std::max(run.span.end, timeline.window().clamp(until));
  add(run);
}

void Occupancy::catch_up(const Timeline& timeline) {
  const std::size_t cpus = std::max<std::size_t>(lanes_.size(), timeline.info().cpus);
  for (Cpu cpu = 0; cpu < cpus; ++cpu) catch_up(timeline, cpu, timeline.now());
}

void Occupancy::forget_before(Nanos time) {
  for (Lane& lane : lanes_) {
    const auto kept = std::partition_point(lane.slices.begin(), lane.slices.end(),
                                           [&](const Slice& slice) { return slice.span.end <= time; });
    // A lane that filled its room will most likely need it again.
    const bool too_roomy = lane.slices.capacity() > 4 * lane.slices.size() + 4096;
    lane.slices.erase(lane.slices.begin(), kept);
    if (too_roomy) lane.slices.shrink_to_fit();
  }
}

std::span<const Slice> Occupancy::during(const Stay& stay) const {
  if (stay.cpu >= lanes_.size()) return {};
  const Lane& lane = lanes_[stay.cpu];
  const std::vector<Slice>& slices = lane.slices;
  const auto is_over = [&](const Slice& slice) { return slice.span.end <= stay.span.begin; };
  const auto first = partition_point_near(slices, lane.latest_found, is_over);
  const auto before_end = [&](const Slice& slice) { return slice.span.begin < stay.span.end; };
  // Most stays are short, so look close by first.
  const auto near = first + std::min<std::ptrdiff_t>(4, slices.end() - first);
  const auto last = std::partition_point(first, near, before_end);
  return {first, last != near ? last : std::partition_point(near, slices.end(), before_end)};
}

void Occupancy::index_idleness() {
  struct Edge {
    Nanos time;
    Cpu cpu;
    bool begins;
  };
  std::vector<Edge> edges;
  std::vector<std::ptrdiff_t> starts{0};
  for (Cpu cpu = 0; cpu < static_cast<Cpu>(lanes_.size()); ++cpu) {
    lanes_[cpu].alone_idle.clear();
    for (const Slice& slice : lanes_[cpu].slices) {
      if (!slice.idle) continue;
      edges.push_back({slice.span.begin, cpu, true});
      edges.push_back({slice.span.end, cpu, false});
    }
    starts.push_back(std::ssize(edges));
  }
  // Each CPU's are in order already.
  const auto earlier = [](const Edge& a, const Edge& b) { return a.time < b.time; };
  const auto start_of = [&](std::size_t lane) {
    return edges.begin() + starts[std::min(lane, lanes_.size())];
  };
  for (std::size_t width = 1; width < lanes_.size(); width *= 2) {
    for (std::size_t lane = 0; lane + width < lanes_.size(); lane += 2 * width)
      std::inplace_merge(start_of(lane), start_of(lane + width), start_of(lane + 2 * width), earlier);
  }

  any_idle_.clear();
  int idle_count = 0;
  std::size_t idle_cpus = 0;  // their numbers, XORed: with one idle CPU, that CPU
  Nanos since;
  for (const Edge& edge : edges) {
    if (idle_count > 0) any_idle_.append({since, edge.time});
    if (idle_count == 1) lanes_[idle_cpus].alone_idle.append({since, edge.time});
    idle_count += edge.begins ? 1 : -1;
    idle_cpus ^= edge.cpu;
    since = edge.time;
  }
}

Nanos Occupancy::other_cpu_idle(const Stay& stay) const {
  const Nanos any = any_idle_.within(stay.span);
  return any == 0_ns || stay.cpu >= lanes_.size() ? any : any - lanes_[stay.cpu].alone_idle.within(stay.span);
}

void Occupancy::fold(const Folding& folding) {
  for (Lane& lane : lanes_) {
    for (Slice& slice : lane.slices) folding.redirect(slice.thread);
  }
}

}  // namespace tsuite::sched
