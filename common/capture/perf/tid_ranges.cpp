#include "common/capture/perf/tid_ranges.hpp"

#include <algorithm>
#include <functional>
#include <iterator>

namespace tsuite {
namespace {

/// Joins it to the last one, unless at least `least_gap` ids lie between. It must not begin before that one.
void append_range(TidRanges& ranges, TidRange range, std::int32_t least_gap = 1) {
  if (ranges.empty() || std::int64_t{range.first} - ranges.back().last > least_gap)
    return ranges.push_back(range);
  ranges.back().last = std::max(ranges.back().last, range.last);
}

}  // namespace

TidRanges ranges_of(std::span<const Tid> sorted) {
  TidRanges ranges;
  for (const Tid tid : sorted) append_range(ranges, {raw(tid), raw(tid)});
  return ranges;
}

TidRanges ranges_without(std::span<const TidRange> ranges, std::int32_t least) {
  TidRanges rest;
  for (const TidRange& left_out : ranges) {
    if (left_out.first > least) rest.push_back({least, left_out.first - 1});
    if (left_out.last == TidRange().last) return rest;
    least = std::max(least, left_out.last + 1);
  }
  rest.push_back({least});
  return rest;
}

TidRanges in_either(std::span<const TidRange> one, std::span<const TidRange> other) {
  TidRanges all;
  std::ranges::merge(one, other, std::back_inserter(all), {}, &TidRange::first, &TidRange::first);
  TidRanges joined;
  for (const TidRange& range : all) append_range(joined, range);
  return joined;
}

TidRanges in_both(std::span<const TidRange> one, std::span<const TidRange> other) {
  return ranges_without(in_either(ranges_without(one), ranges_without(other)));
}

TidRanges bridged(std::span<const TidRange> ranges, std::size_t most) {
  if (ranges.size() <= most) return {ranges.begin(), ranges.end()};
  std::vector<std::int32_t> gaps;
  for (std::size_t index = 1; index < ranges.size(); ++index)
    gaps.push_back(ranges[index].first - ranges[index - 1].last - 1);
  std::ranges::sort(gaps, std::greater());
  TidRanges fewer;
  for (const TidRange& range : ranges) append_range(fewer, range, gaps[most - 1] + 1);
  return fewer;
}

bool in_ranges(std::span<const TidRange> ranges, Tid thread) {
  const auto found = std::ranges::lower_bound(ranges, raw(thread), {}, &TidRange::last);
  return found != ranges.end() && found->first <= raw(thread);
}

}  // namespace tsuite
