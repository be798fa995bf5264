// Info chunks: the machine, and what was traced. Each replaces the one before.
#pragma once

#include <string_view>

#include "common/event/source.hpp"
#include "common/recording/bytes.hpp"
#include "common/recording/format.hpp"

namespace tsuite::recording {

/// All but TraceInfo::format, which describes the file that is being read.
ByteWriter encode_info(const TraceInfo& info);
/// Throws Damage.
TraceInfo decode_info(std::string_view chunk, Skipped& skipped);

}  // namespace tsuite::recording
