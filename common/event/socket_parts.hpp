// The parts of a socket's name in a Call or a SocketInfo.
#pragma once

#include <string_view>

namespace tsuite {

/// "tcp 10.0.0.1:40112->10.0.0.2:5432", "udp 10.0.0.1:53" or "unix /run/a.sock". Any other name has no parts.
struct SocketParts {
  explicit SocketParts(std::string_view name) {
    if (!name.starts_with("tcp ") && !name.starts_with("udp ") && !name.starts_with("unix ")) return;
    protocol = name.substr(0, name.find(' '));
    local = name.substr(protocol.size() + 1);
    const std::size_t arrow = has_ports() ? local.find("->") : std::string_view::npos;
    if (arrow != std::string_view::npos) remote = local.substr(arrow + 2);
    local = local.substr(0, arrow);
  }

  bool has_ports() const { return protocol == "tcp" || protocol == "udp"; }

  std::string_view protocol;
  std::string_view local;
  std::string_view remote;  // empty if it is not connected
};

}  // namespace tsuite
