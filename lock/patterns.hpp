// Matching function names against lists of globs.
#pragma once

#include <string>
#include <string_view>

#include "common/base/strings.hpp"

namespace tsuite::lock {

/// `globs` are between spaces.
inline bool any_matches(std::string_view globs, std::string_view name) {
  for (const std::string_view glob : split(globs, ' ')) {
    if (glob.find('*') == std::string_view::npos ? glob == name : glob_matches(std::string(glob), name))
      return true;
  }
  return false;
}

inline std::string_view without_underscores(std::string_view name) {
  while (name.starts_with('_')) name.remove_prefix(1);
  return name;
}

}  // namespace tsuite::lock
