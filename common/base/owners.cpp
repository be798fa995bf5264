#include "common/base/owners.hpp"

#include <unistd.h>

#include <cstdlib>

#include "common/base/strings.hpp"

namespace tsuite {

std::optional<std::uint32_t> sudo_id(const char* variable) {
  const char* text = geteuid() == 0 ? std::getenv(variable) : nullptr;
  return text == nullptr ? std::nullopt : parse_integer<std::uint32_t>(text);
}

bool is_trusted_owner(std::uint32_t owner) {
  return owner == 0 || owner == geteuid() || owner == sudo_id("SUDO_UID");
}

}  // namespace tsuite
