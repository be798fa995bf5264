// pprof's profile.proto, compressed with gzip.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/units.hpp"
#include "common/render/profile/call_tree.hpp"

namespace tsuite {

struct PprofOptions {
  std::string type;  // "off_cpu"
  std::string unit;  // "nanoseconds"
  std::vector<std::string> comments;
  Nanos duration;
  std::int64_t wall_time = 0;  // in seconds since 1970
};

std::string render_pprof(const CallTree& tree, const PprofOptions& options);

}  // namespace tsuite
