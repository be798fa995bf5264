// Block devices, as /sys and cgroups number them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/strings.hpp"
#include "common/linux/kernel.hpp"

namespace tsuite {

/// "8:16" as events have it: major << 20 | minor.
inline std::optional<std::uint32_t> parse_device(std::string_view text) {
  const std::vector<std::string_view> pair = split(trim(text), ':');
  if (pair.size() != 2) return std::nullopt;
  return parse_integer<std::uint32_t>(pair[0]).value_or(0) << 20U |
         parse_integer<std::uint32_t>(pair[1]).value_or(0);
}

struct NamedDevice {
  std::uint32_t number = 0;
  std::string name;
};

std::vector<NamedDevice> list_block_devices(const Kernel& kernel);

}  // namespace tsuite
