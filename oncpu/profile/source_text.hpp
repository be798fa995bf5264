// Reads the source files that a binary names.
#pragma once

#include <string>

namespace tsuite::oncpu {

/// Empty unless the binary's owner could read the file too: a binary must not make root show a secret.
std::string read_source(const std::string& path, const std::string& binary);

}  // namespace tsuite::oncpu
