// Small operations on vectors.
#pragma once

#include <algorithm>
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

}  // namespace tsuite
