// Small operations on vectors.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace tsuite {

template <typename Item>
std::vector<Item>& append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
  return items;
}

/// The first `limit` items, or all of them.
template <typename Item>
std::span<const Item> first_of(const std::vector<Item>& items, std::optional<std::size_t> limit) {
  return std::span(items).first(std::min(items.size(), limit.value_or(items.size())));
}

/// Ties keep their order.
template <typename Item, typename Key>
void sort_largest_first(std::vector<Item>& items, Key key) {
  std::ranges::stable_sort(items, std::greater(), key);
}

template <typename Item>
void sort_longest_first(std::vector<Item>& items) {
  sort_largest_first(items, &Item::time);
}

template <typename Item>
void sort_unique(std::vector<Item>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// How many of the first `count` indices pass, if none does after one that fails. It is a binary search.
template <typename Test>
std::size_t count_leading(std::size_t count, const Test& passes) {
  std::size_t low = 0;
  while (low < count) {
    const std::size_t middle = low + (count - low) / 2;
    if (passes(middle)) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

/// For searches that come nearly in order, where one of all the items would miss the cache at each step.
/// `latest` is where the last one ended.
template <typename Item, typename Predicate>
auto partition_point_near(const std::vector<Item>& items, std::ptrdiff_t& latest, Predicate is_before) {
  constexpr std::ptrdiff_t reach = 16;
  latest = std::min(latest, std::ssize(items));
  auto from = items.begin() + std::max<std::ptrdiff_t>(latest - reach, 0);
  auto to = items.begin() + std::min(latest + reach, std::ssize(items));
  if (from != items.begin() && !is_before(*std::prev(from))) from = items.begin();
  if (to != items.end() && is_before(*to)) to = items.end();
  const auto found = std::partition_point(from, to, is_before);
  latest = found - items.begin();
  return found;
}

}  // namespace tsuite
