#include "monitor/io/http_server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "common/base/error.hpp"
#include "common/base/file.hpp"
#include "common/base/strings.hpp"

namespace tsuite::monitor {
namespace {

constexpr int backlog = 64;
constexpr MHD_UNSIGNED_LONG_LONG sweep_interval_ms = 200;

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

/// A name could stand for more than the user meant, and so could no host at all.
AddressList parse_address(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  const std::string port = colon == std::string::npos ? "" : address.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host == "localhost") host = "127.0.0.1";
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                       .ai_family = bracketed ? AF_INET6 : AF_INET,
                       .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  // getaddrinfo() would take "0" and "1" for addresses too.
  const bool whole = bracketed || std::ranges::count(host, '.') == 3;
  if (!whole || !parse_integer<std::uint16_t>(port) ||
      getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) {
    throw UsageError(fmt::format("--listen cannot be \"{}\"", address),
                     "it takes an IP address and a port, such as 127.0.0.1:9464 or [::1]:9464");
  }
  return {found, freeaddrinfo};
}

Fd listen_on(const std::string& address) {
  const AddressList parsed = parse_address(address);
  Fd fd(socket(parsed->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const auto enable = [&](int level, int option) {
    const int on = 1;
    return setsockopt(fd.get(), level, option, &on, sizeof on) == 0;
  };
  if (!fd || !enable(SOL_SOCKET, SO_REUSEADDR) ||
      (parsed->ai_family == AF_INET6 && !enable(IPPROTO_IPV6, IPV6_V6ONLY)) ||
      bind(fd.get(), parsed->ai_addr, parsed->ai_addrlen) != 0 || listen(fd.get(), backlog) != 0) {
    throw errno_error("cannot listen on " + address, "choose another address or port for --listen");
  }
  return fd;
}

std::string with_bound_port(const std::string& address, int fd) {
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  std::array<char, NI_MAXSERV> port{};
  auto* generic = reinterpret_cast<sockaddr*>(&bound);
  if (getsockname(fd, generic, &size) != 0 ||
      getnameinfo(generic, size, nullptr, 0, port.data(), port.size(), NI_NUMERICSERV) != 0) {
    return address;
  }
  return address.substr(0, address.rfind(':') + 1) + port.data();
}

}  // namespace

class HttpServer::Daemon {
 public:
  Daemon(const std::string& wanted, Routes routes, Nanos patience)
      : routes_(std::move(routes)), patience_(patience) {
    const Fd listener = listen_on(wanted);
    address = with_bound_port(wanted, listener.get());
    // The library closes the descriptor that it is given.
    daemon_.reset(MHD_start_daemon(
        MHD_USE_EPOLL, 0, nullptr, nullptr, &Daemon::on_request, this, MHD_OPTION_LISTEN_SOCKET,
        fcntl(listener.get(), F_DUPFD_CLOEXEC, 0), MHD_OPTION_CONNECTION_LIMIT, most_connections,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, most_connections_of_a_client, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        most_request_bytes, MHD_OPTION_NOTIFY_CONNECTION, &Daemon::on_connection, this, MHD_OPTION_END));
    if (!daemon_) throw errno_error("cannot start the HTTP server on " + address);
    thread_ = std::thread([this] { serve(); });
  }

  ~Daemon() {
    write_all(stop_.write.get(), "x");
    thread_.join();
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  std::string address;

 private:
  void serve() {
    prctl(PR_SET_NAME, "tsuite-http");
    const int events = MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    std::array<pollfd, 2> watched{{{stop_.read.get(), POLLIN, 0}, {events, POLLIN, 0}}};
    while (watched[0].revents == 0) {
      MHD_run(daemon_.get());
      cut_slow_connections();
      MHD_UNSIGNED_LONG_LONG due = sweep_interval_ms;
      const bool timed = MHD_get_timeout(daemon_.get(), &due) == MHD_YES || !deadlines_.empty() || was_busy_;
      was_busy_ = !deadlines_.empty();
      poll(watched.data(), watched.size(), timed ? static_cast<int>(std::min(due, sweep_interval_ms)) : -1);
    }
  }

  /// The library's own timeout is only for silence, which a byte now and then would defeat.
  void cut_slow_connections() const {
    for (const auto& [connection, deadline] : deadlines_) {
      if (monotonic_now() < deadline) continue;
      shutdown(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, SHUT_RDWR);
    }
  }

  static void on_connection(void* self, MHD_Connection* connection, void** /*context*/,
                            MHD_ConnectionNotificationCode code) {
    Daemon& daemon = *static_cast<Daemon*>(self);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
      daemon.deadlines_[connection] = monotonic_now() + daemon.patience_;
    } else {
      daemon.deadlines_.erase(connection);
    }
  }

  /// It answers as soon as it has the headers, so no body is ever read.
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path, const char* method,
                               const char* /*version*/, const char* /*body*/, std::size_t* /*body_size*/,
                               void** /*context*/) {
    Reply reply = static_cast<Daemon*>(self)->reply_to(method, path);
    MHD_Response* response =
        MHD_create_response_from_buffer(reply.body.size(), reply.body.data(), MHD_RESPMEM_MUST_COPY);
    if (response == nullptr) return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED)
      MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    const MHD_Result queued = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return queued;
  }

  Reply reply_to(std::string_view method, std::string_view path) const {
    const auto route = routes_.find(path);
    if (route == routes_.end()) return {.status = MHD_HTTP_NOT_FOUND, .body = "not found\n"};
    if (method != MHD_HTTP_METHOD_GET && method != MHD_HTTP_METHOD_HEAD)
      return {.status = MHD_HTTP_METHOD_NOT_ALLOWED, .body = "only GET is served\n"};
    return route->second();
  }

  Routes routes_;
  Nanos patience_;
  std::map<MHD_Connection*, Nanos> deadlines_;
  /// A full daemon listens again only in the run after the one that made room.
  bool was_busy_ = false;
  Pipe stop_ = make_pipe();
  std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon_{nullptr, MHD_stop_daemon};
  std::thread thread_;
};

HttpServer::HttpServer(const std::string& address, Routes routes, Nanos patience)
    : daemon_(std::make_unique<Daemon>(address, std::move(routes), patience)) {}

HttpServer::~HttpServer() = default;

const std::string& HttpServer::address() const { return daemon_->address; }

}  // namespace tsuite::monitor
