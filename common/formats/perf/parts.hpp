// The folder that `perf record --threads` writes: the header in `data`, and records in `data.0`, `data.1`...
#pragma once

#include <memory>
#include <vector>

#include "common/formats/input.hpp"

namespace tsuite::perf {

/// The files of records that lie beside `header`. Throws Error if any is missing.
std::vector<std::unique_ptr<Input>> open_parts(const Input& header);

}  // namespace tsuite::perf
