// The style sheet and the script inside the SVG map.
#pragma once

#include <string_view>

namespace tsuite::sched {

std::string_view chart_style();
std::string_view chart_script();

}  // namespace tsuite::sched
