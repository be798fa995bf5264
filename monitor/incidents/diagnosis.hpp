// What `why` makes of the stall that a flight recording was saved for.
#pragma once

#include <string>

#include "common/event/ids.hpp"
#include "common/render/report/json.hpp"

namespace tsuite::monitor {

/// An object with `kind`, `summary`, `finding` and `warnings`. The finding is of that one stall, in the form
/// of `why`'s. The first three are null if the recording as a whole shows that it was no hold-up.
/// `thread` is the one that stalled, or `none`. Throws Error.
Json diagnose(const std::string& recording, LocalTid thread);

}  // namespace tsuite::monitor
