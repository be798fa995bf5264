// JavaScript's frames among the others.
#pragma once

#include <string_view>

#include "common/event/catalog.hpp"

namespace tsuite {

inline constexpr std::string_view js_module = "[js]";

/// Whether a function of the application's JavaScript is among them. Native code around it is then its
/// engine's, or a library's.
bool has_own_javascript(const Catalog& catalog, std::span<const FrameId> frames);

}  // namespace tsuite
