#include "common/linux/socket_table.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/catch.hpp"

namespace tsuite {
namespace {

using Role = SocketInfo::Role;

Socket tcp(std::uint64_t inode, const char* local, const char* remote = "") {
  return {.inode = inode,
          .tcp = true,
          .local = local,
          .remote = remote,
          .role = *remote == 0 ? Role::listening : Role::unknown};
}

TEST_CASE("sockets are paired across namespaces, but not those on loopback", "[sockets]") {
  std::vector<SocketTable> tables{
      {0_ns,
       {tcp(1, "10.0.0.1:40000", "10.0.0.2:80"), tcp(2, "127.0.0.1:40001", "127.0.0.1:80"),
        tcp(3, "10.0.0.1:40002", "10.0.0.2:80"), tcp(4, "10.0.0.1:8080", "10.9.9.9:50000")}},
      {0_ns,
       {tcp(5, "[::]:80"), tcp(6, "10.0.0.2:80", "10.0.0.1:40000"), tcp(7, "127.0.0.1:80", "127.0.0.1:40001"),
        tcp(0, "10.0.0.2:80", "10.0.0.1:40002")}}};
  pair_sockets(tables);
  const std::vector<Socket>& near = tables[0].sockets;
  CHECK(near[0].role == Role::connected);
  CHECK(near[0].peer_inode == 6);
  CHECK(near[1].peer_inode == 0);
  CHECK(near[2].listener == 5);          // not accepted yet
  CHECK(near[3].role == Role::unknown);  // its listener has closed
  CHECK(tables[1].sockets[1].role == Role::accepted);
  CHECK(tables[1].sockets[1].peer_inode == 1);
}

TEST_CASE("sockets that cannot be listed are told from those of a process that has gone", "[sockets]") {
  const auto refused = [](pid_t pid) {
    return read_socket_table(LocalTid{pid}, monotonic_now() + 1_s).refused;
  };
  CHECK_FALSE(refused(INT32_MAX));
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &usual) == 0);
  const rlimit none{0, usual.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0);
  const bool without_descriptors = refused(getpid());
  REQUIRE(setrlimit(RLIMIT_NOFILE, &usual) == 0);
  CHECK(without_descriptors);
}

TEST_CASE("a Unix connection has a client and a server, and a socket pair has neither", "[sockets]") {
  std::vector<SocketTable> tables{{0_ns,
                                   {{.inode = 1, .local = "/run/a", .role = Role::listening},
                                    {.inode = 2, .peer_inode = 3, .local = "/run/a"},
                                    {.inode = 3, .peer_inode = 2},
                                    {.inode = 4, .peer_inode = 5},
                                    {.inode = 5, .peer_inode = 4}}}};
  pair_sockets(tables);
  const std::vector<Socket>& sockets = tables[0].sockets;
  CHECK(sockets[1].role == Role::accepted);
  CHECK(sockets[2].role == Role::connected);
  CHECK(sockets[2].name() == "unix socket:[3]");
  CHECK(sockets[3].role == Role::unknown);
}

TEST_CASE("acknowledgements tell a request just after a reply from a reply just after a request",
          "[sockets]") {
  const auto settled = [](std::uint32_t sent, std::uint32_t bare_acks) {
    Socket socket{.sent = sent, .received = sent, .bare_acks = bare_acks, .last = Socket::Last::too_close};
    settle_order(socket, {});
    return socket.last;
  };
  CHECK(settled(50, 51) == Socket::Last::sent);
  CHECK(settled(50, 2) == Socket::Last::received);
  CHECK(settled(1, 2) == Socket::Last::received);
}

}  // namespace
}  // namespace tsuite
