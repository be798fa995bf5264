// `record --last`: decides when the recent past is saved, and under what name.
#pragma once

#include "cli/record/feed.hpp"
#include "common/recording/destination.hpp"

namespace tsuite::cli {

/// Runs until the feed ends.
void record_flight(Feed& feed, recording::Destination& destination, const RecordSettings& settings);

}  // namespace tsuite::cli
