#include "common/base/utf8.hpp"

#include <boost/nowide/utf/convert.hpp>
#include <cstring>

namespace tsuite {
namespace {

template <typename Unit>
std::string convert(std::basic_string_view<Unit> units) {
  return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

template <typename Unit>
std::string convert_bytes(std::string_view bytes) {
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  if (!units.empty()) std::memcpy(units.data(), bytes.data(), units.size() * sizeof(Unit));
  return convert<Unit>(units);
}

}  // namespace

std::string to_utf8(std::u16string_view units) { return convert(units); }

std::string to_utf8(std::string_view bytes, std::size_t unit_size) {
  if (unit_size == sizeof(char32_t)) return convert_bytes<char32_t>(bytes);
  if (unit_size == sizeof(char16_t)) return convert_bytes<char16_t>(bytes);
  std::u16string units;
  for (const char byte : bytes) units += static_cast<unsigned char>(byte);
  return to_utf8(units);
}

}  // namespace tsuite
