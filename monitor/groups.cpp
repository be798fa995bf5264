#include "monitor/groups.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/strings.hpp"
#include "common/base/text.hpp"

namespace tsuite::monitor {
namespace {

/// At four bytes a column, this is within Pyroscope's limit for a label.
constexpr std::size_t longest_name = 500;
constexpr std::size_t container_id_length = 64;
constexpr std::size_t short_container_id_length = 12;
constexpr std::size_t uuid_length = 36;
/// That of a static pod is a hash.
constexpr std::size_t static_pod_uid_length = 32;

bool consists_of(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

/// "cri-containerd-ID.scope" gives "ID", and "kubepods-podUID.slice" gives "podUID".
std::string_view last_word(std::string_view part, std::string_view ending) {
  if (part.ends_with(ending)) part.remove_suffix(ending.size());
  return part.substr(part.find_last_of("-:") + 1);
}

std::string container_in(std::string_view part) {
  const std::string_view id = last_word(part, ".scope");
  // conmon watches a container from outside it.
  const bool is_id = id.size() == container_id_length && consists_of(id, "0123456789abcdef");
  return is_id && part.find("conmon") == std::string_view::npos ? std::string(id) : "";
}

/// systemd's driver writes the uid's dashes as underscores.
std::string pod_in(std::string_view part) {
  part = part.substr(0, part.find(':'));
  std::string uid(part.ends_with(".slice") ? last_word(part, ".slice") : part);
  if (!uid.starts_with("pod")) return "";
  uid.erase(0, 3);
  std::ranges::replace(uid, '_', '-');
  const bool fits = uid.size() == uuid_length || uid.size() == static_pod_uid_length;
  return fits && consists_of(uid, "0123456789abcdef-") ? uid : "";
}

}  // namespace

CgroupIdentity identify_cgroup(std::string_view path) {
  CgroupIdentity identity;
  for (const std::string_view part : split(path, '/')) {
    if (part.ends_with(".service") || part.ends_with(".scope")) identity.unit = part;
    if (std::string id = container_in(part); !id.empty()) identity.container_id = std::move(id);
    if (std::string uid = pod_in(part); !uid.empty()) identity.pod_uid = std::move(uid);
  }
  return identity;
}

std::string group_name(std::string_view name) {
  return name.empty() ? "unknown" : shortened(printable(name), longest_name);
}

std::string_view raw_group_of(const Thread& thread, const Catalog& catalog, GroupBy by) {
  if (by == GroupBy::comm && thread.folded != 0 && thread.comm == NameId::none) return nameless_heir;
  return catalog.name(by == GroupBy::cgroup ? thread.cgroup : thread.comm);
}

Labels identity_labels(std::string_view cgroup, std::string_view prefix) {
  Labels labels;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) labels.emplace_back(fmt::format("{}{}", prefix, name), value);
  };
  const CgroupIdentity identity = identify_cgroup(cgroup);
  add("unit", identity.unit);
  add("container_id", identity.container_id);
  add("pod_uid", identity.pod_uid);
  return labels;
}

Labels labels_of(const std::string& group, GroupBy by) {
  if (by == GroupBy::comm) return {{"comm", group}};
  Labels labels{{"cgroup", group}};
  append(labels, identity_labels(group));
  return labels;
}

std::string service_of(const std::string& group, GroupBy by) {
  if (by == GroupBy::comm) return group;
  if (group == "/") return "root-cgroup";
  const CgroupIdentity identity = identify_cgroup(group);
  if (!identity.pod_uid.empty()) return "pod-" + identity.pod_uid;
  if (!identity.container_id.empty())
    return "container-" + identity.container_id.substr(0, short_container_id_length);
  return identity.unit.empty() ? group : identity.unit;
}

}  // namespace tsuite::monitor
