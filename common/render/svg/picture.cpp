#include "common/render/svg/picture.hpp"

#include <fmt/core.h>

#include "common/render/assets/assets.hpp"

namespace tsuite {

std::string svg_opening(int width, int height, std::string_view style, std::string_view title) {
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">
{2}<style><![CDATA[{3}{4}]]></style>
<rect width="100%" height="100%" fill="#fff"/>
)",
                     width, height, title.empty() ? "" : fmt::format("<title>{}</title>\n", title),
                     assets::picture_css, style);
}

std::string svg_metadata(std::string_view id, std::string_view text) {
  return fmt::format("<metadata id=\"{}\">{}</metadata>\n", id, text);
}

std::string svg_script(std::string_view script) {
  // The function around them keeps their names from a page that the SVG is pasted into.
  return fmt::format("<script><![CDATA[(() => {{\n{}{}}})();]]></script>\n", assets::picture_js, script);
}

}  // namespace tsuite
