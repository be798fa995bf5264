// The refusal of a file whose header has more CPUs than tsuite can number.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "common/base/error.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

inline void check_cpu_count(std::string_view file_name, std::uint64_t count) {
  if (count <= max_cpus) return;
  throw Error(fmt::format("{} claims {} CPUs, and the limit is {}", file_name, count, max_cpus),
              "it is probably damaged: copy it again, or record a new one");
}

}  // namespace tsuite
