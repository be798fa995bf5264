// What a kernel stack says of a wait's part in managing memory, and of which way its data goes.
#pragma once

#include <cstdint>

#include "common/event/catalog.hpp"

namespace tsuite {

struct MemoryWait {
  enum class Kind : std::uint8_t {
    none,
    over_high,   // put to sleep, or to reclaiming, for being over a cgroup's memory.high
    charge,      // making room under a cgroup's hard limit
    dirty,       // paused until dirty pages have been written
    swap_in,     // for a page to come back from swap
    cache_miss,  // for a file's page to be read into the cache
  };
  enum class Direction : std::uint8_t { unknown, read, write };

  Kind kind = Kind::none;
  Direction direction = Direction::unknown;
};

/// Matches every frame, so keep the answer.
MemoryWait memory_wait(const Catalog& catalog, StackId stack);
/// Whether the thread is freeing pages of a cgroup, and not merely charging some to it.
bool reclaims_for_cgroup(const Catalog& catalog, StackId stack);

}  // namespace tsuite
