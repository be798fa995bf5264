#include "tests/support/monitoring.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "common/base/strings.hpp"

namespace tsuite::test {
namespace {

sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

std::vector<std::string> stand_in_command(std::vector<std::string> options) {
  options.insert(options.begin(), {"python3", source_file("tests/support/pyroscope.py")});
  return options;
}

}  // namespace

Fd connect_to(int port, unsigned client) {
  Fd fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 30};
  setsockopt(fd.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const sockaddr_in address = loopback(port);
  const sockaddr_in own{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK - 1 + client)}};
  if (bind(fd.get(), reinterpret_cast<const sockaddr*>(&own), sizeof own) != 0 ||
      connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    fd.close();
  }
  return fd;
}

std::string http_exchange(int port, std::string_view request) {
  const Fd fd = connect_to(port);
  send(fd.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string reply;
  std::array<char, 4096> block{};
  for (ssize_t got = 0; (got = recv(fd.get(), block.data(), block.size(), 0)) > 0;)
    reply.append(block.data(), static_cast<std::size_t>(got));
  return reply;
}

std::string http_get(int port, std::string_view path) {
  const std::string reply = http_exchange(port, fmt::format("GET {} HTTP/1.0\r\n\r\n", path));
  const std::size_t gap = reply.find("\r\n\r\n");
  return gap == std::string::npos ? "" : reply.substr(gap + 4);
}

int port_in(std::string_view text) {
  constexpr std::string_view host = "127.0.0.1:";
  return std::stoi(std::string(text.substr(text.find(host) + host.size())));
}

int free_port() {
  const Fd fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const bool bound = bind(fd.get(), generic, size) == 0 && getsockname(fd.get(), generic, &size) == 0;
  return bound ? ntohs(address.sin_port) : 0;
}

double metric(std::string_view page, std::string_view name, std::initializer_list<std::string> parts) {
  double sum = 0;
  for (const std::string_view line : split(page, '\n')) {
    const auto is_in_line = [&](const std::string& part) { return contains(line, part); };
    if (line.substr(0, line.find_first_of("{ ")) == name && std::ranges::all_of(parts, is_in_line))
      sum += std::stod(std::string(line.substr(line.rfind(' ') + 1)));
  }
  return sum;
}

std::vector<Json> json_lines(std::string_view text) {
  std::vector<Json> objects;
  for (const std::string_view line : split(text.substr(0, text.rfind('\n') + 1), '\n')) {
    if (line.starts_with('{')) objects.push_back(Json::parse(line));
  }
  return objects;
}

PyroscopeStandIn::PyroscopeStandIn(std::vector<std::string> options)
    : process_(stand_in_command(std::move(options))) {
  process_.await(" ready\n");
  // Nothing for it may go to a proxy that the environment names.
  setenv("no_proxy", "*", 1);
}

std::string PyroscopeStandIn::url(const std::string& scheme) const {
  return fmt::format("{}://127.0.0.1:{}", scheme, std::stoi(process_.out()));
}

}  // namespace tsuite::test
