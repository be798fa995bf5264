#include "common/linux/proc_fields.hpp"

#include "common/base/file.hpp"
#include "common/base/strings.hpp"

namespace tsuite {

std::string_view field_of(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon != line.npos && trim(line.substr(0, colon)) == name) return trim(line.substr(colon + 1));
  }
  return {};
}

std::vector<std::int64_t> read_numbers(const std::string& path, std::string_view name) {
  const std::string text = read_file(path).value_or("");
  std::vector<std::int64_t> numbers;
  for (const std::string_view word : split(field_of(text, name), '\t')) {
    if (const auto number = parse_integer<std::int64_t>(word)) numbers.push_back(*number);
  }
  return numbers;
}

std::optional<std::uint64_t> status_bytes(std::string_view status, std::string_view name) {
  const std::string_view figure = field_of(status, name);
  const auto kib = parse_integer<std::uint64_t>(figure.substr(0, figure.find(' ')));
  return kib ? std::optional(*kib * 1024) : std::nullopt;
}

}  // namespace tsuite
