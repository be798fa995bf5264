// Reads the text of ftrace, trace-cmd report, systrace and perf script.
#pragma once

#include <memory>

#include "common/formats/input.hpp"
#include "common/formats/file_source.hpp"

namespace tsuite {

/// Throws Error if the input is none of them.
std::unique_ptr<Source> open_text_trace(std::unique_ptr<Input> input, const ReadOptions& options,
                                        Catalog& catalog);

}  // namespace tsuite
