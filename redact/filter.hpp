// Redaction, as a filter on the stream: so a recording and every report get it alike.
#pragma once

#include <functional>
#include <memory>

#include "common/event/catalog.hpp"
#include "common/event/source.hpp"
#include "redact/stand_ins.hpp"
#include "redact/survey.hpp"

namespace tsuite::redact {

/// The events of the source that `open` makes, with the same times, ids and counts. `catalog` never gets a
/// name that is to be hidden. It and `stand_ins` must outlive the result.
std::unique_ptr<Source> redacted(const std::function<std::unique_ptr<Source>(Catalog&)>& open,
                                 Disclosure disclosure, StandIns& stand_ins, Catalog& catalog);

}  // namespace tsuite::redact
