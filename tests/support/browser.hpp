// Opening a picture in headless Chromium.
#pragma once

#include <string>
#include <string_view>

#include "common/render/report/json.hpp"

namespace tsuite::test {

/// Tests begin with `if (!have_browser()) return;`. See have_program().
bool have_browser();

/// Opens the text of an SVG or a page in a window of 1200 by 800 and, once it has loaded, runs `script` in it
/// as the body of a function. Returns what that returns. Throws if the SVG is not well formed, or if any
/// script in it throws or opens a dialog. Starting the browser takes seconds, so make one script do a lot.
///
///   run_in_browser(svg, "return {boxes: document.querySelectorAll('rect').length};")["boxes"].integer()
Json run_in_browser(std::string_view svg, std::string_view script);

}  // namespace tsuite::test
