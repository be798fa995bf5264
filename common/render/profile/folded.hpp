// Folded stacks: a line of "root;...;leaf COUNT" for each stack.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/render/profile/call_tree.hpp"

namespace tsuite {

/// The lines, sorted, with weights divided by `divisor`. What rounding takes from a line is carried to the
/// next, so any run of lines, such as a thread's, is within 1 of its true total.
std::string render_folded(const CallTree& tree, std::int64_t divisor,
                          std::optional<std::size_t> most_lines = {});

}  // namespace tsuite
