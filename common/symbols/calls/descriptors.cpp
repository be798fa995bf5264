#include "common/symbols/calls/descriptors.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/file.hpp"
#include "common/base/strings.hpp"
#include "common/linux/socket_table.hpp"

namespace tsuite {
namespace {

/// Less than the time that a sample takes to arrive, so a name is never older than the sample.
constexpr Nanos trusted_for = 15_ms;
/// A descriptor that kept its meaning is taken to have had it until it was closed.
constexpr Nanos remembered_for = 1_s;
constexpr Nanos longest_trust = 8_s;
constexpr std::size_t most_entries = 65536;
constexpr Nanos longest_table_read = 50_ms;

/// "0100007F:1538" is 127.0.0.1:5432. Empty for port 0.
std::string endpoint(std::string_view text) {
  const std::size_t digits = text.find(':');
  if (digits != 8 && digits != 32) return {};
  const unsigned port = parse_integer<std::uint16_t>(text.substr(digits + 1), 16).value_or(0);
  std::array<std::uint32_t, 4> words{};
  for (std::size_t at = 0; at < digits / 8; ++at) {
    words[at] = parse_integer<std::uint32_t>(text.substr(8 * at, 8), 16).value_or(0);
  }
  return endpoint_text(words, digits == 32, port);
}

/// "tcp6", "udp", "unix": also the name of the protocol's table in /proc/net.
std::string protocol_of(const std::string& fd_path) {
  std::array<char, 64> buffer{};
  if (getxattr(fd_path.c_str(), "system.sockprotoname", buffer.data(), buffer.size() - 1) <= 0) return {};
  std::string protocol = buffer.data();
  if (protocol.starts_with("UNIX")) return "unix";
  if (protocol.ends_with("v6")) protocol.erase(protocol.size() - 2, 1);
  for (char& letter : protocol) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return protocol;
}

/// The whole lines that can be had by the deadline.
std::string read_until(const std::string& path, Nanos deadline) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 16384> buffer;
  for (ssize_t got = 0; fd && (got = read(fd.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(got));
    if (monotonic_now() > deadline) break;
  }
  text.resize(text.rfind('\n') + 1);
  return text;
}

}  // namespace

std::vector<SocketName> parse_inet_sockets(std::string_view table) {
  constexpr std::size_t inode_field = 9;
  std::vector<SocketName> sockets;
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() <= inode_field) continue;
    const std::uint64_t inode = parse_integer<std::uint64_t>(fields[inode_field]).value_or(0);
    std::string addresses = inode == 0 ? "" : endpoint(fields[1]);
    if (addresses.empty()) continue;
    if (const std::string peer = endpoint(fields[2]); !peer.empty()) addresses += "->" + peer;
    sockets.push_back({inode, addresses});
  }
  return sockets;
}

std::vector<SocketName> parse_unix_sockets(std::string_view table) {
  constexpr std::size_t inode_field = 6;
  std::vector<SocketName> sockets;
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() <= inode_field + 1) continue;
    if (const auto inode = parse_integer<std::uint64_t>(fields[inode_field])) {
      sockets.push_back({*inode, std::string(fields[inode_field + 1].data(), line.data() + line.size())});
    }
  }
  return sockets;
}

void DescriptorNames::read_sockets(LocalTid tid, const std::string& table) {
  const Nanos start = monotonic_now();
  if (!tables_pacer_.affords(start)) return;
  const std::string text =
      read_until(fmt::format("/proc/{}/net/{}", raw(tid), table), start + longest_table_read);
  if (addresses_.size() > most_entries) addresses_.clear();
  for (SocketName& socket : table == "unix" ? parse_unix_sockets(text) : parse_inet_sockets(text)) {
    addresses_[socket.inode] = std::move(socket.addresses);
  }
  tables_pacer_.charge({start, monotonic_now()});
}

std::string DescriptorNames::describe_link(const std::string& link, const std::string& fd_path,
                                           LocalTid tid) {
  const std::optional<std::uint64_t> inode = socket_inode(link);
  std::string protocol = inode ? protocol_of(fd_path) : "";
  if (protocol.empty()) return link;
  const bool internet = protocol == "tcp" || protocol == "tcp6" || protocol == "udp" || protocol == "udp6";
  if (!addresses_.contains(*inode) && (internet || protocol == "unix")) read_sockets(tid, protocol);
  if (internet) protocol.resize(3);
  const auto known = addresses_.find(*inode);
  return protocol + " " + (known == addresses_.end() ? link : known->second);
}

std::string DescriptorNames::present_name(LocalTid tid, std::int32_t fd) {
  const std::string path = fmt::format("/proc/{}/fd/{}", raw(tid), fd);
  const std::string link = read_link(path).value_or("");
  return describe_link(link, path, tid);
}

Nanos DescriptorNames::trust_in(const Entry& entry) const {
  if (!frugal_ || entry.confirmed != entry.checked) return trusted_for;
  // Which socket it is decides whether a wait is for work or for a reply.
  if (socket_inode(entry.link)) return remembered_for;
  return std::clamp(entry.confirmed - entry.found, remembered_for, longest_trust);
}

std::string_view DescriptorNames::name(LocalTid pid, LocalTid tid, std::int32_t fd) {
  if (fd < 0) return {};
  const std::uint64_t key = static_cast<std::uint64_t>(raw(pid)) << 32U | static_cast<std::uint32_t>(fd);
  Entry& entry = bounded_entry(descriptors_, key, most_entries);
  const Nanos now = monotonic_now();
  if (now - entry.checked < trust_in(entry)) return entry.name;
  std::string path = fmt::format("/proc/{}/fd/{}", raw(tid), fd);
  auto link = read_link(path);
  if (!link && tid != pid) link = read_link(path = fmt::format("/proc/{}/fd/{}", raw(tid = pid), fd));
  if (!link) {
    if (now - entry.confirmed > remembered_for) entry = {};
  } else if (*link == entry.link) {
    entry.confirmed = now;
  } else {
    entry = {*link, describe_link(*link, path, tid), now};
  }
  entry.checked = now;
  return entry.name;
}

}  // namespace tsuite
