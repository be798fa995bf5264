#include "oncpu/profile/hot_spots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "common/base/error.hpp"

namespace tsuite::oncpu {
namespace {

using Owner = std::tuple<std::optional<std::string>, std::optional<std::int32_t>, std::optional<std::int32_t>,
                         std::optional<Cpu>>;

struct Sums {
  SampleSum self;
  SampleSum children;
  const SampledStack* counted = nullptr;  // the last stack added to `children`, so recursion counts once
};

Owner owner_of(const SampledStack& sampled, const Grouping& grouping) {
  return {grouping.has(SortKey::comm) ? sampled.thread.comm : std::nullopt,
          grouping.has(SortKey::pid) ? sampled.thread.pid : std::nullopt,
          grouping.has(SortKey::tid) ? sampled.thread.tid : std::nullopt,
          grouping.has(SortKey::cpu) && sampled.cpu != no_cpu ? std::optional(sampled.cpu) : std::nullopt};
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
    return std::tie(a.function, a.comm, a.pid, a.tid, a.cpu) <
           std::tie(b.function, b.comm, b.pid, b.tid, b.cpu);
  });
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
  std::map<Owner, HashMap<FunctionTable::Index, Sums>> owners;
  const bool by_symbol = grouping.has(SortKey::symbol);
  for (const SampledStack& sampled : samples.stacks) {
    auto& places = owners[owner_of(sampled, grouping)];
    auto path = functions.path_of(sampled.stack);
    for (FunctionTable::Index& place : path) {
      if (!by_symbol) place = functions.index_of(coarsened(functions[place], grouping));
      Sums& sums = places[place];
      if (std::exchange(sums.counted, &sampled) != &sampled) sums.children += sampled.counts;
    }
    places[path.back()].self += sampled.counts;
  }

  std::vector<HotSpot> rows;
  for (const auto& [owner, places] : owners) {
    const auto& [comm, pid, tid, cpu] = owner;
    for (const auto& [place, sums] : places) {
      rows.push_back({comm, pid, tid, cpu, functions[place], samples.amount(sums.self), std::nullopt});
      if (samples.has_callers) rows.back().children = samples.amount(sums.children);
    }
  }
  rank(rows, ranking);
  return rows;
}

}  // namespace tsuite::oncpu
