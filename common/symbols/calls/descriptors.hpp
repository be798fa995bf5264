// Says what a live process's file descriptors are.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/hash_map.hpp"
#include "common/base/pacer.hpp"
#include "common/base/units.hpp"
#include "common/event/ids.hpp"

namespace tsuite {

struct SocketName {
  std::uint64_t inode = 0;
  std::string addresses;  // "127.0.0.1:5432", "127.0.0.1:5432->127.0.0.1:40112" or "/run/a.sock"
};
/// Reads one of /proc/net/{tcp,tcp6,udp,udp6}, or /proc/net/unix. Sockets without an address are left out.
std::vector<SocketName> parse_inet_sockets(std::string_view table);
std::vector<SocketName> parse_unix_sockets(std::string_view table);

class DescriptorNames {
 public:
  /// If `frugal`, one that has kept its meaning is trusted for seconds, though it may have been replaced.
  explicit DescriptorNames(bool frugal = false) : frugal_(frugal) {}

  /// A path, "pipe:[1234]", "tcp 127.0.0.1:5432", "anon_inode:[eventpoll]"; empty if it cannot be told.
  /// Valid until the next call.
  std::string_view name(LocalTid pid, LocalTid tid, std::int32_t fd);
  /// The same, but never from memory: what it is during this call.
  std::string present_name(LocalTid tid, std::int32_t fd);

 private:
  struct Entry {
    std::string link;
    std::string name;
    Nanos found;
    Nanos checked;
    Nanos confirmed;  // when it was last found unchanged
  };
  Nanos trust_in(const Entry& entry) const;
  std::string describe_link(const std::string& link, const std::string& fd_path, LocalTid tid);
  void read_sockets(LocalTid tid, const std::string& table);

  bool frugal_;
  HashMap<std::uint64_t, Entry> descriptors_;
  HashMap<std::uint64_t, std::string> addresses_;  // by inode
  Pacer tables_pacer_{50, 3_s};                    // the socket tables are slow to read
};

}  // namespace tsuite
