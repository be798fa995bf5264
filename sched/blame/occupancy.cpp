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
    lane.slices.erase(lane.slices.begin(), kept);
    if (lane.slices.capacity() > 4 * lane.slices.size() + 4096) lane.slices.shrink_to_fit();
  }
}

std::span<const Slice> Occupancy::during(const Stay& stay) const {
  if (stay.cpu >= lanes_.size()) return {};
  const Lane& lane = lanes_[stay.cpu];
  const std::vector<Slice>& slices = lane.slices;
  const auto is_over = [&](const Slice& slice) { return slice.span.end <= stay.span.begin; };
  // Stays are asked for nearly in order, and a search of the whole lane would miss the cache at each step.
  constexpr std::ptrdiff_t reach = 16;
  const std::ptrdiff_t latest = std::min(lane.latest_found, std::ssize(slices));
  auto from = slices.begin() + std::max<std::ptrdiff_t>(latest - reach, 0);
  auto to = slices.begin() + std::min(latest + reach, std::ssize(slices));
  if (from != slices.begin() && !is_over(*std::prev(from))) from = slices.begin();
  if (to != slices.end() && is_over(*to)) to = slices.end();
  const auto first = std::partition_point(from, to, is_over);
  lane.latest_found = first - slices.begin();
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
  for (Cpu cpu = 0; cpu < static_cast<Cpu>(lanes_.size()); ++cpu) {
    lanes_[cpu].alone_idle.clear();
    for (const Slice& slice : lanes_[cpu].slices) {
      if (!slice.idle) continue;
      edges.push_back({slice.span.begin, cpu, true});
      edges.push_back({slice.span.end, cpu, false});
    }
  }
  std::stable_sort(edges.begin(), edges.end(), [](const Edge& a, const Edge& b) { return a.time < b.time; });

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
