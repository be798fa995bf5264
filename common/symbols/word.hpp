// Stacks and runtimes are read only in 64-bit processes.
#pragma once

#include <cstdint>

namespace tsuite {

/// Of a pointer, or a slot of the stack.
inline constexpr std::uint64_t word_bytes = 8;

}  // namespace tsuite
