// All that is known of how C libraries and language runtimes wait on futexes.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/event/catalog.hpp"
#include "lock/kind.hpp"

namespace tsuite::lock {

/// What tells one lock from another.
enum class Identity : std::uint8_t {
  address,  // the futex is a part of the lock
  site,     // each waiter has a futex of its own, so there is only the call site to go by
  process,  // a process has one such lock
};

/// What a wait means if this function is part of the code that makes it.
struct Rule {
  std::string_view functions;  // globs, between spaces
  Kind kind = Kind::futex;
  std::string_view runtime;
  std::string_view name;  // of a lock that has no data symbol
  Identity identity = Identity::address;
  Access access = Access::plain;
};

/// What is known of one frame.
struct FrameRole {
  /// Of two rules that apply to a stack, the one at the lower address holds.
  const Rule* waits = nullptr;
  /// The frame takes, releases or waits for a lock on behalf of its caller.
  bool locking_code = false;
  bool c_library = false;
  bool cpython = false;
  bool python_with = false;
  bool timed = false;  // a wait with a deadline
  /// The kind of thing whose waiters the frame wakes.
  std::optional<Kind> wakes;
};

FrameRole role_of(const Catalog& catalog, const Frame& frame);

/// The rule for CPython's GIL, which a stripped interpreter shows by other signs than a name.
const Rule& gil_rule();
/// Whether a data symbol is one that holds the GIL.
bool holds_gil(std::string_view symbol);

}  // namespace tsuite::lock
