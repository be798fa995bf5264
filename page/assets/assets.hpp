// The style sheets and scripts in this folder, which cmake/Embed.cmake compiles in under these names.
#pragma once

#include <string_view>

namespace tsuite::assets {

extern const std::string_view theme_css, layout_css, views_css;
extern const std::string_view data_js, dom_js, shell_js;
extern const std::string_view chains_js, findings_js, threads_js, graph_js;
extern const std::string_view lanes_js, lane_painter_js, picked_js, timeline_js;
extern const std::string_view flame_tree_js, flame_js, tables_js, about_js;

}  // namespace tsuite::assets
