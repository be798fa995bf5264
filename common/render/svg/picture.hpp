// The parts of an SVG file that the flame graph and the scheduler map share.
#pragma once

#include <string>
#include <string_view>

namespace tsuite {

/// The file's beginning, up to a white background. `style` follows picture.css.
std::string svg_opening(int width, int height, std::string_view style, std::string_view title = "");
/// Data for the script, already escaped. picture.js needs "names".
std::string svg_metadata(std::string_view id, std::string_view text);
/// `script` follows picture.js.
std::string svg_script(std::string_view script);

}  // namespace tsuite
