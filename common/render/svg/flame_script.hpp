// The parts of a flame graph that are the same in every file.
#pragma once

#include <string_view>

namespace tsuite {

std::string_view flame_style();
/// Hover, zoom and search. It reads the file's `metadata` elements, and nothing from a trace is part of it.
std::string_view flame_script();

}  // namespace tsuite
