// The one implementation behind `record`, `sched record`, `lock record` and `cpu record`.
#pragma once

#include "cli/record/input.hpp"
#include "common/recording/destination.hpp"

namespace tsuite::cli {

/// Returns the exit status.
int record(const Arguments& arguments, const Purposes& purposes);

/// Its part for --last, which runs until the input ends.
void record_flight(RecordingInput& input, recording::Destination& destination,
                   const RecordSettings& settings);

}  // namespace tsuite::cli
