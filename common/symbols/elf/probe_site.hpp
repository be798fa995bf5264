// Finds the place in a file that "probe:BINARY:FUNCTION" names.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/base/file.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

struct ProbeSite {
  Fd file;
  std::uint64_t offset = 0;  // of the function's first instruction
};

/// BINARY is a path, or a name such as "libc" or "nginx". It is sought first among the files that `processes`
/// have mapped, and must be only one of those. With `for_arguments`, the function must take them as C does.
/// Throws Error.
ProbeSite find_probe_site(std::string_view probe, const std::vector<LocalTid>& processes, bool for_arguments);

}  // namespace tsuite
