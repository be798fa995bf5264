// The three formats in which CPython maps instructions to lines.
#pragma once

#include <cstdint>
#include <string_view>

namespace tsuite::python {

/// The line of the instruction that is `offset` bytes into a function of Python 3.`minor`; 0 if it has none.
std::uint32_t line_at(int minor, std::string_view table, std::int32_t first_line, std::uint64_t offset);

}  // namespace tsuite::python
