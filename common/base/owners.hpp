// Whose files a program that runs as root may trust.
#pragma once

#include <cstdint>
#include <optional>

namespace tsuite {

/// The id that sudo left in `variable`, such as SUDO_UID, if this is root.
std::optional<std::uint32_t> sudo_id(const char* variable);
/// Root, this user, or the user behind sudo.
bool is_trusted_owner(std::uint32_t owner);

}  // namespace tsuite
