// Folded stacks: a line of "root;...;leaf COUNT" for each stack. They are read whichever tool wrote them and
// whichever editor saved them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/render/profile/call_tree.hpp"

namespace tsuite {

/// The lines, sorted, with weights divided by `divisor`. What rounding takes from a line is carried to the
/// next, so any run of lines, such as a thread's, is within 1 of its true total.
std::string render_folded(const CallTree& tree, std::int64_t divisor);

/// Counts may have decimals, so a count of 1 weighs this much. A microsecond thus reads as nanoseconds.
inline constexpr std::int64_t weight_per_folded_count = 1000;

struct FoldedReading {
  /// Where a line's count goes. With `both`, a line ends in two counts, as difffolded.pl writes them.
  enum class Side : std::uint8_t { after, before, both };
  Side side = Side::after;
  bool reverse = false;  // merge from the leaves
};

struct FoldedSummary {
  std::uint64_t stacks = 0;
  std::uint64_t with_two_counts = 0;   // of those stacks
  std::uint64_t unreadable = 0;        // lines; blank ones and comments are not counted
  std::uint64_t first_unreadable = 0;  // its number, from 1
  bool binary = false;                 // it is not text, so any stacks in it were read by chance
  /// It has frames that only `tsuite offcpu` writes, so it counts microseconds and its roots are threads.
  bool from_offcpu = false;
};

/// Adds the stacks to `tree`. Throws Error if the counts are too large to add up.
FoldedSummary read_folded(std::string_view bytes, const FoldedReading& reading, CallTree& tree);

/// Scales the `before` weights of `tree` to the same total as the others.
void normalize_before(CallTree& tree);

}  // namespace tsuite
