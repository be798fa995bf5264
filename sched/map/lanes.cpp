#include "sched/map/lanes.hpp"

namespace tsuite::sched {
namespace {

constexpr std::size_t bucket_count = 4096;

}  // namespace

void CpuStretch::absorb(const CpuStretch& next) {
  span.end = next.span.end;
  busy += next.busy;
  unknown += next.unknown;
  for (const Occupant& occupant : next.top) {
    if (occupant.time == 0_ns) break;
    auto place = std::find_if(top.begin(), top.end(),
                              [&](const Occupant& each) { return each.thread == occupant.thread; });
    if (place != top.end()) {
      place->time += occupant.time;
    } else if (place = top.end() - 1; occupant.time > place->time) {
      *place = occupant;
    }
    for (; place != top.begin() && place->time > (place - 1)->time; --place) std::iter_swap(place, place - 1);
  }
}

Span part_of(Span window, std::size_t index, std::size_t count) {
  const auto edge = [&](std::size_t each) {
    const auto parts = static_cast<std::int64_t>(count);
    const auto taken = static_cast<std::int64_t>(each);
    return window.begin + window.length() / parts * taken +
           Nanos(window.length().count() % parts * taken / parts);
  };
  return {edge(index), edge(index + 1)};
}

void QueueDepths::add(Nanos origin, Cpu cpu, Span stay) {
  if (cpu == no_cpu) return;
  origin_ = origin;
  while (static_cast<std::size_t>((stay.end - origin).count() >> shift_) >= bucket_count) widen();
  if (cpu >= cpus_.size()) cpus_.resize(cpu + 1U);
  cpus_[cpu].resize(bucket_count);
  const auto mark = [&](Nanos time, std::int64_t step) {
    const std::int64_t offset = (time - origin).count();
    Bucket& bucket = cpus_[cpu][static_cast<std::size_t>(offset >> shift_)];
    bucket.step += step;
    bucket.adjustment -= static_cast<double>(step * (offset - (offset >> shift_ << shift_)));
  };
  mark(stay.begin, 1);
  mark(stay.end, -1);
}

void QueueDepths::widen() {
  const auto width = static_cast<double>(std::int64_t{1} << shift_++);
  for (std::vector<Bucket>& buckets : cpus_) {
    for (std::size_t i = 0; i < buckets.size() / 2; ++i) {
      const Bucket first = buckets[2 * i];
      const Bucket second = buckets[2 * i + 1];
      buckets[i] = {first.step + second.step,
                    first.adjustment + second.adjustment - static_cast<double>(second.step) * width};
    }
    std::fill(buckets.begin() + static_cast<std::ptrdiff_t>(buckets.size() / 2), buckets.end(), Bucket{});
  }
}

std::vector<double> QueueDepths::means(Cpu cpu, Span window, std::size_t count) const {
  std::vector<double> depths(count);
  if (cpu >= cpus_.size() || cpus_[cpu].empty()) return depths;
  const Nanos width(std::int64_t{1} << shift_);
  std::int64_t level = 0;
  std::size_t first_part = 0;
  Nanos begin = origin_;
  for (const Bucket& bucket : cpus_[cpu]) {
    const Span span = Span{begin, begin + width}.within(window);
    if (span.empty()) break;
    begin += width;
    level += bucket.step;
    const double waited = static_cast<double>(level) * static_cast<double>(width.count()) + bucket.adjustment;
    while (first_part + 1 < count && part_of(window, first_part, count).end <= span.begin) ++first_part;
    for (std::size_t i = first_part; i < count && part_of(window, i, count).begin < span.end; ++i) {
      const Span part = part_of(window, i, count);
      depths[i] += waited / static_cast<double>(span.length().count()) *
                   ratio(span.within(part).length(), part.length());
    }
  }
  return depths;
}

}  // namespace tsuite::sched
