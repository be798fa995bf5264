// Debug files from the servers that DEBUGINFOD_URLS names.
#pragma once

#include <string>

#include "common/base/file.hpp"

namespace tsuite {

/// Closed if there is none. It is not verified.
Fd ask_debuginfod(const std::string& build_id);

}  // namespace tsuite
