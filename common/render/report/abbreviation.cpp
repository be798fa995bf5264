#include "common/render/report/abbreviation.hpp"

#include <cctype>
#include <optional>

#include "common/base/text.hpp"

namespace tsuite {
namespace {

constexpr std::string_view dots = "..";

/// Where the parts of "com.example.Shop.checkOut" or "example.com/shop.(*Cart).Add" begin.
struct DottedName {
  std::size_t owner = 0;  // the class, or for a plain function its package's last name
  std::size_t method = 0;
};

bool starts_name(char letter) {
  return std::isalpha(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '<';
}

/// Nothing for what only looks like one: a path, an address, a library with an offset, or C++.
std::optional<DottedName> parse(std::string_view word) {
  if (word.empty() || !starts_name(word.front()) || word.find_first_of(":+") != std::string_view::npos)
    return std::nullopt;
  DottedName name;
  int depth = 0;
  for (std::size_t at = 0; at < word.size(); ++at) {
    const char letter = word[at];
    depth += letter == '[' || letter == '(' ? 1 : (letter == ']' || letter == ')' ? -1 : 0);
    if (depth == 0 && (letter == '.' || letter == '/')) name = {name.method, at + 1};
  }
  const bool has_method = name.method != 0 && name.method < word.size() && word[name.method - 1] == '.';
  return has_method && starts_name(word[name.method]) ? std::optional(name) : std::nullopt;
}

std::string without_owner(std::string_view word, DottedName name, std::size_t width) {
  const std::string_view method = word.substr(name.method);
  const std::size_t needed = display_width(method) + dots.size();
  if (needed > width) return shortened(name.owner != 0 ? method : word, width);
  const std::string_view owner = word.substr(name.owner, name.method - name.owner);
  const std::size_t room = width - needed + dots.size();
  if (display_width(owner) <= room) return std::string(word.substr(name.owner));
  return (room > dots.size() ? shortened(owner, room) : std::string(dots)).append(method);
}

}  // namespace

std::string abbreviated(std::string_view text, std::size_t width) {
  std::string result(text);
  std::size_t used = display_width(text);
  // The last words are the outer frames, which matter least.
  for (std::size_t end = text.size(); used > width && end > 0;) {
    const std::size_t begin = text.rfind(' ', end - 1) + 1;
    const std::string_view word = text.substr(begin, end - begin);
    if (const auto name = parse(word); name && name->owner > dots.size()) {
      result.replace(begin, name->owner, dots);
      used = used + dots.size() - display_width(word.substr(0, name->owner));
    }
    end = begin == 0 ? 0 : begin - 1;
  }
  if (used <= width) return result;
  const auto name = text.find(' ') == std::string_view::npos ? parse(text) : std::nullopt;
  return name ? without_owner(text, *name, width) : shortened(result, width);
}

}  // namespace tsuite
