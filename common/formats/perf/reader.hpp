// Reads perf.data, as perf and simpleperf write it.
#pragma once

#include <memory>

#include "common/formats/input.hpp"
#include "common/formats/file_source.hpp"

namespace tsuite {

std::unique_ptr<Source> open_perf_data(std::unique_ptr<Input> input, const ReadOptions& options,
                                       Catalog& catalog);

}  // namespace tsuite
