// What a JavaScript function is called in a stack, whether V8's heap or its JIT map tells of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/event/catalog.hpp"

namespace tsuite::node {

/// Any part may be empty. `line` is where the function begins.
Frame js_frame(Catalog& catalog, std::string_view name, std::string_view file, std::uint32_t line);
/// Stands for a function that cannot be told, so that its caller is not taken for it.
Frame unknown_js_frame(Catalog& catalog);
/// From a name in V8's perf map or jitdump, such as "JS:*parse /srv/app.js:12:15". Nothing for other code.
std::optional<Frame> js_frame_of_label(Catalog& catalog, std::string_view label);

}  // namespace tsuite::node
