// Reads tsuite's own recordings, which begin with recording::magic.
#pragma once

#include <memory>

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"
#include "common/formats/input.hpp"
#include "common/recording/format.hpp"

namespace tsuite {

/// `input` is at the start of the file, and `catalog` must outlive the source. A file that is cut short or
/// damaged gives the events before that point and a Doubt; if there are none, it throws Error.
std::unique_ptr<Source> open_recording(std::unique_ptr<Input> input, Catalog& catalog);

}  // namespace tsuite
