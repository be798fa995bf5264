// The readers of other tools' files. Each throws Error if it can make nothing of the input.
#pragma once

#include "common/formats/file_source.hpp"

namespace tsuite {

/// As perf and simpleperf write it.
std::unique_ptr<Source> open_perf_data(std::unique_ptr<Input> input, const ReadOptions& options,
                                       Catalog& catalog);
/// trace-cmd's file.
std::unique_ptr<Source> open_trace_dat(std::unique_ptr<Input> input, const ReadOptions& options,
                                       Catalog& catalog);
/// The text of ftrace, trace-cmd report, systrace and perf script.
std::unique_ptr<Source> open_text_trace(std::unique_ptr<Input> input, const ReadOptions& options,
                                        Catalog& catalog);
/// Whether it begins as such text does. Takes nothing from the input.
bool is_text_trace(Input& input);

}  // namespace tsuite
