// The flat profile: Self and Children for each function, module or thread.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "oncpu/profile/functions.hpp"
#include "oncpu/profile/samples.hpp"

namespace tsuite::oncpu {

enum class SortKey : std::uint8_t { comm, pid, tid, cpu, dso, symbol };

/// What tells one row from another, in the order of the columns.
struct Grouping {
  std::vector<SortKey> keys = {SortKey::dso, SortKey::symbol};

  bool has(SortKey key) const;
};

/// Throws UsageError for a name that is not a key.
Grouping parse_grouping(const std::vector<std::string>& names);

/// The fields outside the grouping are empty. Grouped by dso alone, `function` has no name.
struct HotSpot {
  std::optional<std::string> comm;
  std::optional<std::int32_t> pid;
  std::optional<std::int32_t> tid;
  std::optional<Cpu> cpu;
  Function function;
  Amount self;                     // the samples taken in it
  std::optional<Amount> children;  // those with it anywhere on the stack, each counted once
};

enum class Ranking : std::uint8_t { self, children };

/// Hottest first.
std::vector<HotSpot> hot_spots(const Samples& samples, const Grouping& grouping = {},
                               Ranking ranking = Ranking::self);

}  // namespace tsuite::oncpu
