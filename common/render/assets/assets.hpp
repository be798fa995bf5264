// The style sheets and scripts in this folder, which cmake/Embed.cmake compiles in under these names.
#pragma once

#include <string_view>

namespace tsuite::assets {

extern const std::string_view picture_css, picture_js;
extern const std::string_view flame_graph_css, flame_graph_js;
extern const std::string_view sched_map_css, sched_map_js;

}  // namespace tsuite::assets
