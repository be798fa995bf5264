// Reading and writing netlink's messages.
#pragma once

#include <linux/netlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace tsuite::netlink {

using Buffer = std::array<char, 8192>;

constexpr std::size_t aligned(std::size_t size) { return (size + 3) & ~std::size_t{3}; }

/// Zeros stand for what `bytes` lacks.
template <typename Value>
Value load(std::string_view bytes) {
  Value value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

template <typename Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The value of the first attribute of this type; empty if there is none.
inline std::string_view attribute(std::string_view attributes, std::uint16_t type) {
  while (attributes.size() >= sizeof(nlattr)) {
    const auto header = load<nlattr>(attributes);
    if (header.nla_len < sizeof header || header.nla_len > attributes.size()) break;
    if ((header.nla_type & NLA_TYPE_MASK) == type)
      return attributes.substr(sizeof header, header.nla_len - sizeof header);
    attributes.remove_prefix(std::min(aligned(header.nla_len), attributes.size()));
  }
  return {};
}

/// The next message from the kernel; nothing if there is none (see errno).
inline std::optional<std::string_view> receive(int socket, Buffer& buffer) {
  sockaddr_nl sender{};
  socklen_t length = sizeof sender;
  const ssize_t size = recvfrom(socket, buffer.data(), buffer.size(), MSG_DONTWAIT,
                                reinterpret_cast<sockaddr*>(&sender), &length);
  if (size < 0) return std::nullopt;
  return std::string_view(buffer.data(), sender.nl_pid == 0 ? static_cast<std::size_t>(size) : 0);
}

}  // namespace tsuite::netlink
