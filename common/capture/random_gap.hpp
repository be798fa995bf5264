// How long to wait before looking again.
#pragma once

#include "common/base/hash_map.hpp"
#include "common/base/units.hpp"

namespace tsuite {

/// At random, so that no loop of the target's can keep in step with the gaps.
inline Nanos random_gap(Nanos shortest, Nanos longest, Nanos now) {
  return shortest + fraction_of(longest - shortest, draw(now.count()));
}

}  // namespace tsuite
