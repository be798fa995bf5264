// Stacks that another tool has already added up: folded lines, bpftrace's maps, and BCC's plain output.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/input.hpp"

namespace tsuite::text {

/// Counts may have decimals, so a count of 1 weighs this much. A microsecond thus reads as nanoseconds.
inline constexpr std::int64_t weight_per_count = 1000;

enum class StackFormat : std::uint8_t { unknown, folded, bpftrace, bcc };

/// From a file's first lines. Folded stacks of one frame each cannot be told from other text.
StackFormat stack_format_of(const std::vector<std::string>& lines);

struct CountedStack {
  std::span<const std::string_view> frames;  // root first, with any marks such as "_[k]"
  std::int64_t weight = 0;
  std::int64_t before = 0;  // the first of two counts
};

struct StackReading {
  /// Each line ends in two counts, as difffolded.pl writes them.
  bool two_counts = false;
  StackFormat format = StackFormat::unknown;  // which then goes by the content
};

struct StackTextSummary {
  std::uint64_t stacks = 0;
  std::uint64_t with_two_counts = 0;    // of those stacks
  std::uint64_t unreadable = 0;         // lines; blank ones, comments and a tool's own banner are not counted
  std::uint64_t first_unreadable = 0;   // its number, from 1
  std::string unit;                     // "us" or "samples", if the text says
  std::string map;                      // the one of bpftrace's maps that was read
  std::vector<std::string> other_maps;  // those with stacks that were not
};

/// Throws Error if there is no stack, if most lines are not understood, or past a limit.
StackTextSummary read_stack_text(Input& input, const StackReading& reading,
                                 const std::function<void(const CountedStack&)>& take);

}  // namespace tsuite::text
