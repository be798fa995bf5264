// Paths of cgroups, as /proc/PID/cgroup spells them. Inside a cgroup namespace "/" is its root, "/.." the
// parent of that, and "/../other" a sibling.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tsuite {

/// What follows `prefix`, if that is a whole number of the path's components.
std::optional<std::string_view> beneath(std::string_view path, std::string_view prefix);
/// How many times it begins with "/..".
std::size_t levels_above(std::string_view path);
/// That of "/" is "/..", whether or not there is one.
std::string parent_cgroup(std::string_view path);
/// Whether it is `ancestor`, or lies below it.
bool in_cgroup(std::string_view path, std::string_view ancestor);

}  // namespace tsuite
