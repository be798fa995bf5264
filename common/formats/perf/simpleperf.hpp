// The symbols that Android's simpleperf puts into its files.
#pragma once

#include <string_view>

#include "common/kernel_abi/bytes.hpp"
#include "common/symbols/symbolizer.hpp"

namespace tsuite::perf {

/// `section` is a series of binaries: as protocol buffers in newer files, and packed plainly in older ones.
/// False if it is damaged; what came before has then been added.
bool add_simpleperf_symbols(std::string_view section, bool protobuf, Symbolizer& symbolizer);

}  // namespace tsuite::perf
