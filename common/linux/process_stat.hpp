// Numbers from /proc/PID/stat.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

/// As proc(5) numbers them.
enum class StatField : std::uint8_t { start_ticks = 22, heap_start = 47 };

inline std::optional<std::uint64_t> read_stat_field(LocalTid pid, StatField field) {
  const std::string stat = read_file("/proc/" + std::to_string(raw(pid)) + "/stat").value_or("");
  // The second field is the name, which may hold anything.
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  const std::size_t index = raw(field) - 3U;
  return index < fields.size() ? parse_integer<std::uint64_t>(fields[index]) : std::nullopt;
}

}  // namespace tsuite
