// The lines of files such as /proc/PID/status.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tsuite {

/// What follows the colon on the line "NAME:", trimmed. Empty if there is no such line.
std::string_view field_of(std::string_view text, std::string_view name);
/// The numbers on the line "NAME:", between tabs. None if there is no such file or line.
std::vector<std::int64_t> read_numbers(const std::string& path, std::string_view name);
/// The size on the line "NAME: 123 kB", in the text of a /proc/PID/status.
std::optional<std::uint64_t> status_bytes(std::string_view status, std::string_view name);

}  // namespace tsuite
