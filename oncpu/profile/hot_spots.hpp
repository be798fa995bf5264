// The flat profile: Self and Children for each function, module or thread; and two such profiles compared.
#pragma once

#include <optional>
#include <string>
#include <tuple>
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

/// Where samples were taken. What lies outside the grouping is empty.
struct Origin {
  ThreadName thread;
  std::optional<Cpu> cpu;

  auto key() const {
    return std::tie(thread.comm, thread.pid, thread.tid, thread.folded, thread.host_ids, cpu);
  }
  bool operator==(const Origin& other) const { return key() == other.key(); }
  auto operator<=>(const Origin& other) const { return key() <=> other.key(); }
};

/// Grouped by dso alone, `function` has no name.
struct HotSpot {
  Origin origin;
  Function function;
  Amount self;                     // the samples taken in it
  std::optional<Amount> children;  // those with it anywhere on the stack, each counted once
};

enum class Ranking : std::uint8_t { self, children };

/// Hottest first.
std::vector<HotSpot> hot_spots(const Samples& samples, const Grouping& grouping = {},
                               Ranking ranking = Ranking::self);

struct Change {
  HotSpot after;  // with no samples, if only the baseline has it
  Amount before;  // its Self in the baseline

  double share() const { return after.self.share - before.share; }
  std::optional<Nanos> time() const;
};

/// Largest change first: in time where both profiles tell it, and otherwise in share. Functions are matched
/// by name and module, and then by name alone, since a rebuilt program often has another file name.
std::vector<Change> compare(const Samples& before, const Samples& after, const Grouping& grouping);

}  // namespace tsuite::oncpu
