// How this program was linked.
#pragma once

namespace tsuite {

/// A static tsuite loads no library, so it has no debuginfod and no HTTP client.
bool is_static_build();

}  // namespace tsuite
