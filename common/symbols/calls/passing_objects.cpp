#include "common/symbols/calls/passing_objects.hpp"

#include <fmt/format.h>

#include "common/base/strings.hpp"
#include "common/event/socket_parts.hpp"
#include "common/linux/socket_table.hpp"

namespace tsuite {
namespace {

constexpr std::size_t slot_count = 16384;

bool has_passing_port(std::string_view end) { return port_number(end) >= first_ephemeral_port; }

}  // namespace

std::string shared_descriptor_name(std::string_view name) {
  if (const auto [protocol, local, remote] = SocketParts(name); !remote.empty()) {
    if (has_passing_port(local) == has_passing_port(remote)) return fmt::format("{} *", protocol);
    return has_passing_port(local) ? fmt::format("{} *->{}", protocol, remote)
                                   : fmt::format("{} {}->*", protocol, local);
  }
  const std::size_t bracket = name.find(":[");
  if (name.starts_with('/') || bracket == std::string_view::npos || !name.ends_with(']')) return {};
  const bool by_inode =
      parse_integer<std::uint64_t>(name.substr(bracket + 2, name.size() - bracket - 3)).has_value();
  return by_inode ? fmt::format("{}:[*]", name.substr(0, bracket)) : std::string();
}

bool Sightings::lasts(std::uint64_t fingerprint, Nanos now) {
  slots_.resize(slot_count);
  Slot& slot = slots_[fingerprint % slot_count];
  if (slot.fingerprint == fingerprint) return now - slot.first_seen >= lasting_time;
  if (slot.fingerprint == 0 || now - slot.first_seen > lasting_time * 4) slot = {fingerprint, now};
  return false;
}

}  // namespace tsuite
