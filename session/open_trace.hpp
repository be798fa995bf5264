// Opens a trace file of any supported format, recognised by its content.
#pragma once

#include <memory>
#include <string>

#include "common/formats/file_source.hpp"

namespace tsuite {

/// `path` is "-" for standard input. `catalog` must outlive the source. Throws Error.
std::unique_ptr<Source> open_trace(const std::string& path, const ReadOptions& options, Catalog& catalog);
std::unique_ptr<Source> open_trace(std::unique_ptr<Input> input, const ReadOptions& options,
                                   Catalog& catalog);

}  // namespace tsuite
