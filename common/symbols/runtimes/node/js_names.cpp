#include "common/symbols/runtimes/node/js_names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/frames/user/node_rules.hpp"

namespace tsuite::node {
namespace {

constexpr std::string_view built_in_scheme = "node:";
constexpr std::string_view file_scheme = "file://";

/// Takes ":12" off the end.
std::optional<std::uint32_t> take_last_number(std::string_view& text) {
  const std::size_t colon = text.rfind(':');
  const auto number =
      colon == std::string_view::npos ? std::nullopt : parse_integer<std::uint32_t>(text.substr(colon + 1));
  if (number) text = text.substr(0, colon);
  return number;
}

/// A name may have spaces, as "get size" does, and so may a path.
std::size_t end_of_name(std::string_view label) {
  const std::size_t at = std::min({label.find(" /"), label.find(" file://"), label.find(" node:")});
  return at != std::string_view::npos ? at : label.rfind(' ');
}

}  // namespace

Frame js_frame(Catalog& catalog, std::string_view name, std::string_view file, std::uint32_t line) {
  if (file.starts_with(file_scheme)) file.remove_prefix(file_scheme.size());
  std::string function(name.empty() ? "(anonymous)" : name);
  if (file.starts_with(built_in_scheme)) {
    function = fmt::format("{}.{}", file, function);
  } else if (name.empty() && !file.empty()) {
    function = fmt::format("(anonymous {}{})", base_name(file), line == 0 ? "" : fmt::format(":{}", line));
  }
  return {.function = catalog.intern(function),
          .module = catalog.intern(js_module),
          .space = Frame::Space::jit,
          .file = file.empty() ? NameId::none : catalog.intern(file),
          .line = line};
}

Frame unknown_js_frame(Catalog& catalog) { return js_frame(catalog, "(unknown JavaScript)", "", 0); }

std::optional<Frame> js_frame_of_label(Catalog& catalog, std::string_view label) {
  const std::string_view kind = label.substr(0, label.find(':') + 1);
  if (kind != "JS:" && kind != "LazyCompile:" && kind != "Function:" && kind != "Script:" && kind != "Eval:")
    return std::nullopt;
  label.remove_prefix(kind.size());
  // The marks tell which of V8's compilers made the code.
  label.remove_prefix(std::min(label.find_first_not_of("~^+*'"), label.size()));
  const auto last = take_last_number(label);
  const std::size_t space = end_of_name(label);
  if (!last || space == std::string_view::npos) return std::nullopt;
  std::string_view file = label.substr(space + 1);
  const std::uint32_t line = take_last_number(file).value_or(*last);  // a column may follow it
  return js_frame(catalog, label.substr(0, space), file, line);
}

}  // namespace tsuite::node
