// Opens a trace file of any supported format, recognised by its content.
#pragma once

#include <memory>
#include <string>

#include "common/formats/file_source.hpp"

namespace tsuite {

/// Whether it begins as a trace of a supported format does. Takes nothing from the input. Throws Error
/// for a kind of file that must be unpacked first.
bool is_trace(Input& input);

/// `path` is "-" for standard input. `catalog` must outlive the source. Throws Error.
std::unique_ptr<Source> open_trace(const std::string& path, const ReadOptions& options, Catalog& catalog);
std::unique_ptr<Source> open_trace(std::unique_ptr<Input> input, const ReadOptions& options,
                                   Catalog& catalog);

}  // namespace tsuite
