#include "oncpu/profile/hot_spots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/ranges.hpp"

namespace tsuite::oncpu {
namespace {

struct Sums {
  SampleSum self;
  SampleSum children;
  const SampledStack* counted = nullptr;  // the last stack added to `children`, so recursion counts once
};

Origin origin_of(const SampledStack& sampled, const Grouping& grouping) {
  Origin origin;
  // A thread's own row holds all of its life.
  if (grouping.has(SortKey::comm))
    origin.thread.comm = grouping.has(SortKey::tid) ? sampled.last_comm : sampled.thread.comm;
  if (grouping.has(SortKey::pid)) origin.thread.pid = sampled.thread.pid;
  if (grouping.has(SortKey::tid)) origin.thread.tid = sampled.thread.tid;
  if (grouping.has(SortKey::tid)) origin.thread.folded = sampled.thread.folded;
  if (grouping.has(SortKey::cpu) && sampled.cpu != no_cpu) origin.cpu = sampled.cpu;
  origin.thread.host_ids = sampled.thread.host_ids && (origin.thread.pid || origin.thread.tid);
  return origin;
}

/// As much of a function as the grouping tells apart.
Function coarsened(const Function& function, const Grouping& grouping) {
  return grouping.has(SortKey::dso) ? Function{"", function.path, function.kernel} : Function{};
}

void rank(std::vector<HotSpot>& rows, Ranking ranking) {
  const auto heat = [ranking](const HotSpot& row) {
    const std::uint64_t children = row.children.value_or(row.self).events;
    return ranking == Ranking::self ? std::pair(row.self.events, children)
                                    : std::pair(children, row.self.events);
  };
  std::sort(rows.begin(), rows.end(), [&](const HotSpot& a, const HotSpot& b) {
    if (heat(a) != heat(b)) return heat(a) > heat(b);
    return std::tie(a.function, a.origin) < std::tie(b.function, b.origin);
  });
}

enum class Match : std::uint8_t { path, file_name, name };

auto identity(const HotSpot& row, Match match) {
  std::string module = row.function.path;
  if (match == Match::file_name) module = row.function.module();
  if (match == Match::name) module.clear();
  return std::tuple(row.function.name, module, row.function.kernel, row.origin);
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

bool Grouping::has(SortKey key) const { return std::find(keys.begin(), keys.end(), key) != keys.end(); }

Grouping parse_grouping(const std::vector<std::string>& names) {
  static constexpr auto known = std::to_array<std::pair<std::string_view, SortKey>>({
      {"comm", SortKey::comm},
      {"pid", SortKey::pid},
      {"tid", SortKey::tid},
      {"cpu", SortKey::cpu},
      {"dso", SortKey::dso},
      {"module", SortKey::dso},
      {"symbol", SortKey::symbol},
      {"sym", SortKey::symbol},
      {"function", SortKey::symbol},
  });
  Grouping grouping;
  if (!names.empty()) grouping.keys.clear();
  for (const std::string& name : names) {
    const auto* found =
        std::find_if(known.begin(), known.end(), [&](const auto& k) { return k.first == name; });
    if (found == known.end()) {
      throw UsageError(fmt::format("--sort does not know '{}'", name),
                       "the keys are comm, pid, tid, cpu, dso and symbol");
    }
    if (!grouping.has(found->second)) grouping.keys.push_back(found->second);
  }
  return grouping;
}

std::vector<HotSpot> hot_spots(const Samples& samples, const Grouping& grouping, Ranking ranking) {
  FunctionTable functions(*samples.catalog);
  std::map<Origin, HashMap<FunctionTable::Index, Sums>> origins;
  const bool by_symbol = grouping.has(SortKey::symbol);
  for (const SampledStack& sampled : samples.stacks) {
    auto& places = origins[origin_of(sampled, grouping)];
    auto path = functions.path_of(sampled.stack);
    for (FunctionTable::Index& place : path) {
      if (!by_symbol) place = functions.index_of(coarsened(functions[place], grouping));
      Sums& sums = places[place];
      if (std::exchange(sums.counted, &sampled) != &sampled) sums.children += sampled.counts;
    }
    places[path.back()].self += sampled.counts;
  }

  std::vector<HotSpot> rows;
  for (const auto& [origin, places] : origins) {
    for (const auto& [place, sums] : places) {
      rows.push_back({origin, functions[place], samples.amount(sums.self), std::nullopt});
      if (samples.has_callers) rows.back().children = samples.amount(sums.children);
    }
  }
  rank(rows, ranking);
  return rows;
}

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
  sort_largest_first(changes, size);
  return changes;
}

}  // namespace tsuite::oncpu
