// The catalog keeps every call for good, and each connection, pipe and process brings new ones. Where those
// are many, the ones that do not last go by a name that they share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/units.hpp"

namespace tsuite {

/// What has been there for this long keeps its own name.
inline constexpr Nanos lasting_time = 500_ms;

/// "pipe:[*]", "tcp *->10.0.0.2:5432" or "tcp 10.0.0.1:80->*". Empty for a name that has no passing part.
std::string shared_descriptor_name(std::string_view name);

/// Tells what lasts from what passes, in fixed memory. In a crowd it may take longer to.
class Sightings {
 public:
  /// Whether it was also seen `lasting_time` or more ago.
  bool lasts(std::uint64_t fingerprint, Nanos now);

 private:
  struct Slot {
    std::uint64_t fingerprint = 0;
    Nanos first_seen;
  };
  std::vector<Slot> slots_;
};

}  // namespace tsuite
