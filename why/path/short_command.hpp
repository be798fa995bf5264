// A command line that fits a column.
#pragma once

#include <string>
#include <string_view>

namespace tsuite::why {

/// Printable, with ".." for the words left out. The program and the files that it works on go last: a
/// compiler's line keeps its source, and loses its options and the system's and temporary files.
std::string short_command(std::string_view line, std::size_t width);

}  // namespace tsuite::why
