#include "oncpu/profile/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace tsuite::oncpu {
namespace {

enum class Match : std::uint8_t { path, file_name, name };

auto identity(const HotSpot& row, Match match) {
  std::string module = row.function.path;
  if (match == Match::file_name) module = row.function.module();
  if (match == Match::name) module.clear();
  return std::tuple(row.function.name, module, row.function.kernel, row.comm, row.pid, row.tid, row.cpu);
}

/// Moves the rows that match out of `before` and `after`. Among equals, the hottest meet first.
void pair_off(std::vector<HotSpot>& before, std::vector<HotSpot>& after, Match match,
              std::vector<Change>& changes) {
  std::multimap<decltype(identity({}, match)), HotSpot> waiting;
  for (HotSpot& row : before) {
    auto key = identity(row, match);
    waiting.emplace(std::move(key), std::move(row));
  }
  std::vector<HotSpot> unmatched;
  for (HotSpot& row : after) {
    const auto key = identity(row, match);
    const auto found = waiting.lower_bound(key);
    if (found == waiting.end() || found->first != key) {
      unmatched.push_back(std::move(row));
    } else {
      changes.push_back({std::move(row), found->second.self});
      waiting.erase(found);
    }
  }
  after = std::move(unmatched);
  before.clear();
  for (auto& [key, row] : waiting) before.push_back(std::move(row));
}

}  // namespace

std::optional<Nanos> Change::time() const {
  if (!after.self.time || !before.time) return std::nullopt;
  return *after.self.time - *before.time;
}

std::vector<Change> compare(const Samples& before, const Samples& after, const Grouping& grouping) {
  std::vector<HotSpot> old_rows = hot_spots(before, grouping);
  std::vector<HotSpot> new_rows = hot_spots(after, grouping);
  std::vector<Change> changes;
  pair_off(old_rows, new_rows, Match::path, changes);
  pair_off(old_rows, new_rows, Match::file_name, changes);
  if (grouping.has(SortKey::symbol)) pair_off(old_rows, new_rows, Match::name, changes);
  for (HotSpot& row : new_rows) changes.push_back({std::move(row), before.amount({})});
  for (HotSpot& row : old_rows) {
    const Amount gone = row.self;
    row.self = after.amount({});
    row.children = after.has_callers ? std::optional(row.self) : std::nullopt;
    changes.push_back({std::move(row), gone});
  }

  std::erase_if(changes, [](const Change& c) { return c.before.samples == 0 && c.after.self.samples == 0; });
  const auto size = [](const Change& change) {
    return std::tuple(std::abs(change.time().value_or(0_ns).count()), std::abs(change.share()),
                      change.after.self.events);
  };
  std::stable_sort(changes.begin(), changes.end(),
                   [&](const Change& a, const Change& b) { return size(a) > size(b); });
  return changes;
}

}  // namespace tsuite::oncpu
