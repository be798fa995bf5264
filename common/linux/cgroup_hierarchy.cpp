#include "common/linux/cgroup_hierarchy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/event/cgroup_path.hpp"

namespace tsuite {
namespace {

bool lists(std::string_view text, char separator, std::string_view item) {
  const std::vector<std::string_view> items = split(text, separator);
  return std::ranges::find(items, item) != items.end();
}

/// The folder, `depth` below this one, whose `file` lists the process.
std::optional<std::string> folder_holding(const Kernel& kernel, const std::string& folder, std::size_t depth,
                                          const std::string& file, const std::string& pid) {
  if (depth == 0)
    return lists(kernel.read_file(folder + file).value_or(""), '\n', pid) ? std::optional(folder)
                                                                          : std::nullopt;
  for (const std::string& name : kernel.list_directory(folder)) {
    if (auto found = folder_holding(kernel, fmt::format("{}/{}", folder, name), depth - 1, file, pid))
      return found;
  }
  return std::nullopt;
}

}  // namespace

CgroupHierarchy::CgroupHierarchy(const Kernel& kernel, std::string_view controller) : kernel_(kernel) {
  const std::string own = kernel_.read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(own, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() >= 3 && lists(fields[1], ',', controller))
      number_ = parse_integer<int>(fields[0]).value_or(0);
  }
  find_mounts(controller);
  if (const std::optional<std::string> path = path_in(own)) find_namespace_root(*path);
}

void CgroupHierarchy::find_mounts(std::string_view controller) {
  const std::string text = kernel_.read_file("/proc/self/mountinfo").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 10) continue;
    // A mount hides the earlier ones beneath it, except that the root may be listed after what it holds.
    if (fields[4] != "/")
      std::erase_if(mounts_, [&](const Mount& mount) { return beneath(mount.point, fields[4]).has_value(); });
    const std::string_view type = fields[fields.size() - 3];
    if (unified() ? type == "cgroup2" : type == "cgroup" && lists(fields.back(), ',', controller))
      mounts_.push_back({std::string(fields[3]), std::string(fields[4])});
  }
}

// A mount that is older than the namespace says only how far above its root it begins, as "/../..". The way
// down is the one that leads to this process.
void CgroupHierarchy::find_namespace_root(const std::string& own_path) {
  const auto older =
      std::ranges::find_if(mounts_, [](const Mount& mount) { return mount.root.ends_with("/.."); });
  if (older == mounts_.end() || levels_above(own_path) > 0) return;
  const std::size_t depth = levels_above(older->root);
  std::optional<std::string> folder = folder_holding(
      kernel_, older->point, depth, fmt::format("{}/cgroup.procs", own_path == "/" ? "" : own_path),
      std::to_string(raw(kernel_.host().own_pid)));
  std::string root = "/";
  for (std::size_t level = 0; folder && level < depth; ++level) {
    mounts_.push_back({root, *folder});
    root = parent_cgroup(root);
    folder->resize(folder->rfind('/'));
  }
}

std::optional<std::string> CgroupHierarchy::path_in(std::string_view membership) const {
  const std::string prefix = fmt::format("{}:", number_);
  for (const std::string_view line : split(membership, '\n')) {
    if (line.starts_with(prefix)) return std::string(line.substr(line.find(':', prefix.size()) + 1));
  }
  return std::nullopt;
}

std::optional<std::string> CgroupHierarchy::folder_of(std::string_view path) const {
  for (const Mount& mount : mounts_) {
    const std::optional<std::string_view> inside = beneath(path, mount.root);
    if (inside && levels_above(*inside) == 0) return mount.point + std::string(*inside);
  }
  return std::nullopt;
}

std::optional<std::string> CgroupHierarchy::path_of(std::string_view folder) const {
  // Of several that hold it, the deepest gives the spelling of /proc.
  const Mount* deepest = nullptr;
  for (const Mount& mount : mounts_) {
    if (beneath(folder, mount.point) && (deepest == nullptr || mount.point.size() > deepest->point.size()))
      deepest = &mount;
  }
  if (deepest == nullptr) return std::nullopt;
  const std::string_view inside = folder.substr(deepest->point.size());
  return deepest->root == "/" && !inside.empty() ? std::string(inside) : deepest->root + std::string(inside);
}

std::vector<std::string> CgroupHierarchy::lineage(std::string_view path) const {
  std::vector<std::string> paths;
  for (std::string next(path); folder_of(next); next = parent_cgroup(next)) paths.push_back(next);
  return paths;
}

std::string CgroupHierarchy::read(std::string_view path, std::string_view file) const {
  const std::optional<std::string> folder = folder_of(path);
  return folder ? kernel_.read_file(fmt::format("{}/{}", *folder, file)).value_or("") : "";
}

std::uint64_t cgroup_counter(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(name) && line.substr(name.size()).starts_with(' '))
      return parse_integer<std::uint64_t>(line.substr(name.size() + 1)).value_or(0);
  }
  return 0;
}

}  // namespace tsuite
