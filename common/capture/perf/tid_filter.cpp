#include "common/capture/perf/tid_filter.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tsuite {
namespace {

std::string tree_of(std::span<const TidRange> ranges, std::string_view field = "common_pid") {
  const std::size_t middle = ranges.size() / 2;
  const auto [first, last] = ranges[middle];
  const std::string above =
      middle + 1 < ranges.size() ? "||" + tree_of(ranges.subspan(middle + 1), field) : "";
  std::string upper = fmt::format("({0}>={1}&&({0}<={2}{3}))", field, first, last, above);
  if (middle == 0) return upper;
  return fmt::format("(({}<{}&&{})||{})", field, first, tree_of(ranges.first(middle), field), upper);
}

}  // namespace

std::vector<std::string> tid_filters(std::span<const TidRange> ranges) {
  if (ranges.size() == 1 && ranges.front() == TidRange()) return {""};
  std::vector<std::string> filters;
  for (std::size_t start = 0; start < ranges.size(); start += ranges_in_a_filter)
    filters.push_back(tree_of(ranges.subspan(start, std::min(ranges_in_a_filter, ranges.size() - start))));
  return filters;
}

std::vector<std::string> wakeup_filters(std::span<const TidRange> wakers, std::span<const TidRange> wakees) {
  if (wakers.empty() || wakees.empty() || wakers.size() >= ranges_in_a_filter) return {};
  const std::size_t room = std::min(wakees.size(), ranges_in_a_filter - wakers.size());
  return {tree_of(wakees.first(room), "pid") + "&&" + tree_of(wakers)};
}

}  // namespace tsuite
