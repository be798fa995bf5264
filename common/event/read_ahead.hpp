// Reads a source on a thread of its own, so that decoding and analysis share the work between two CPUs.
#pragma once

#include <memory>

#include "common/event/source.hpp"

namespace tsuite {

/// Yields the same batches and then the same error as `source`, which runs a little ahead. Destroying
/// the result waits for a call of `source->next()` to return, so this is not for a pipe.
std::unique_ptr<Source> read_ahead(std::unique_ptr<Source> source);

}  // namespace tsuite
