#include "common/event/cgroup_path.hpp"

#include <algorithm>

namespace tsuite {
namespace {

constexpr std::string_view one_up = "/..";

/// The namespace's root, or one of its ancestors.
bool is_on_the_way_up(std::string_view path) {
  return path == "/" || (!path.empty() && levels_above(path) * one_up.size() == path.size());
}

}  // namespace

std::optional<std::string_view> beneath(std::string_view path, std::string_view prefix) {
  if (path == prefix) return std::string_view();
  if (prefix == "/") prefix = {};
  if (!path.starts_with(prefix) || !path.substr(prefix.size()).starts_with('/')) return std::nullopt;
  return path.substr(prefix.size());
}

std::size_t levels_above(std::string_view path) {
  std::size_t levels = 0;
  for (auto rest = beneath(path, one_up); rest; rest = beneath(*rest, one_up)) ++levels;
  return levels;
}

std::string parent_cgroup(std::string_view path) {
  if (is_on_the_way_up(path)) return std::string(path == "/" ? "" : path).append(one_up);
  return path.rfind('/') == std::string_view::npos
             ? "/"
             : std::string(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)));
}

bool in_cgroup(std::string_view path, std::string_view ancestor) {
  if (!is_on_the_way_up(ancestor)) return beneath(path, ancestor).has_value();
  return !path.empty() && levels_above(path) <= levels_above(ancestor);
}

}  // namespace tsuite
