#include "common/linux/proc_fields.hpp"

#include "common/base/file.hpp"
#include "common/base/strings.hpp"

namespace tsuite {

std::vector<std::int64_t> read_numbers(const std::string& path, std::string_view name) {
  const std::string text = read_file(path).value_or("");
  std::vector<std::int64_t> numbers;
  for (const std::string_view line : split(text, '\n')) {
    if (line.substr(0, line.find(':')) != name) continue;
    for (const std::string_view word : split(line, '\t')) {
      if (const auto number = parse_integer<std::int64_t>(word)) numbers.push_back(*number);
    }
  }
  return numbers;
}

std::optional<std::uint64_t> status_bytes(std::string_view status, std::string_view name) {
  for (const std::string_view line : split(status, '\n')) {
    if (line.substr(0, line.find(':')) != name) continue;
    const std::string_view figure = trim(line.substr(line.find(':') + 1));
    if (const auto kib = parse_integer<std::uint64_t>(figure.substr(0, figure.find(' ')))) return *kib * 1024;
  }
  return std::nullopt;
}

}  // namespace tsuite
