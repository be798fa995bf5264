#include "monitor/io/http_server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>
#include <thread>
#include <utility>

// Boost 1.74 forgets to include <utility>.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>

#include "common/base/error.hpp"
#include "common/base/strings.hpp"

namespace tsuite::monitor {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr int backlog = 64;
constexpr std::chrono::milliseconds pause_after_failure{200};

/// A name could stand for more than the user meant, and so could no host at all.
tcp::endpoint parse_address(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  const auto port = parse_integer<std::uint16_t>(colon == std::string::npos ? "" : address.substr(colon + 1));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  error_code failure;
  const asio::ip::address ip = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, failure);
  if (failure || !port || ip.is_v6() != bracketed) {
    throw UsageError(fmt::format("--listen cannot be \"{}\"", address),
                     "it takes an IP address and a port, such as 127.0.0.1:9464 or [::1]:9464");
  }
  return {ip, *port};
}

/// Asio would leave its sockets open in a traced command.
void close_on_exec(int socket) { fcntl(socket, F_SETFD, FD_CLOEXEC); }

void listen_on(const std::string& address, tcp::acceptor& listener) {
  const tcp::endpoint endpoint = parse_address(address);
  try {
    listener.open(endpoint.protocol());
    close_on_exec(listener.native_handle());
    listener.set_option(tcp::acceptor::reuse_address(true));
    if (endpoint.address().is_v6()) listener.set_option(asio::ip::v6_only(true));
    listener.bind(endpoint);
    listener.listen(backlog);
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot listen on {}: {}", address, error.code().message()),
                "choose another address or port for --listen");
  }
}

HttpServer::Reply reply_to(const http::request_header<>& request, const HttpServer::Routes& routes) {
  const std::string_view target(request.target().data(), request.target().size());
  const auto route = routes.find(target.substr(0, target.find('?')));
  if (route == routes.end()) return {.status = 404, .body = "not found\n"};
  if (request.method() != http::verb::get && request.method() != http::verb::head)
    return {.status = 405, .body = "only GET is served\n"};
  return route->second();
}

std::string head_of(const HttpServer::Reply& reply) {
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n"
      "X-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n",
      reply.status, std::string(http::obsolete_reason(http::int_to_status(reply.status))), reply.content_type,
      reply.body.size());
}

/// One request and its reply. It lives for as long as a read or a write is under way.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, asio::ip::address address, const HttpServer::Routes& routes)
      : client(std::move(address)), socket_(std::move(socket)), routes_(routes) {
    close_on_exec(socket_.native_handle());
    parser_.header_limit(HttpServer::most_request_bytes);
    // It answers as soon as it has the headers, so no body is ever read.
    parser_.skip(true);
  }

  void serve(Nanos patience) {
    deadline_.expires_after(std::chrono::nanoseconds(patience.count()));
    deadline_.async_wait([weak = weak_from_this()](error_code /*cancelled*/) {
      error_code ignored;
      if (const auto self = weak.lock()) self->socket_.close(ignored);
    });
    http::async_read_header(
        socket_, buffer_, parser_,
        [self = shared_from_this()](error_code failure, std::size_t /*bytes*/) { self->answer(!failure); });
  }

  const asio::ip::address client;

 private:
  void answer(bool understood) {
    const HttpServer::Reply reply = understood ? reply_to(parser_.get(), routes_)
                                               : HttpServer::Reply{.status = 400, .body = "bad request\n"};
    reply_ = head_of(reply);
    if (parser_.get().method() != http::verb::head) reply_ += reply.body;
    asio::async_write(socket_, asio::buffer(reply_), [self = shared_from_this()](error_code, std::size_t) {});
  }

  tcp::socket socket_;
  const HttpServer::Routes& routes_;
  asio::steady_timer deadline_{socket_.get_executor()};
  boost::beast::flat_static_buffer<HttpServer::most_request_bytes> buffer_;
  http::request_parser<http::empty_body> parser_;
  std::string reply_;
};

}  // namespace

class HttpServer::Daemon {
 public:
  Daemon(const std::string& wanted, Routes routes, Nanos patience)
      : routes_(std::move(routes)), patience_(patience) {
    listen_on(wanted, listener_);
    address = fmt::format("{}:{}", wanted.substr(0, wanted.rfind(':')), listener_.local_endpoint().port());
    accept();
    thread_ = std::thread([this] {
      prctl(PR_SET_NAME, "tsuite-http");
      loop_.run();
    });
  }

  ~Daemon() {
    loop_.stop();
    thread_.join();
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  std::string address;

 private:
  void accept() {
    listener_.async_accept(peer_, [this](error_code failure, tcp::socket socket) {
      if (!failure) {
        admit(std::move(socket), peer_.address());
        return accept();
      }
      // With no descriptor to spare, trying again at once would spin.
      pause_.expires_after(pause_after_failure);
      pause_.async_wait([this](error_code /*cancelled*/) { accept(); });
    });
  }

  void admit(tcp::socket socket, const asio::ip::address& client) {
    std::erase_if(connections_, [](const std::weak_ptr<Connection>& open) { return open.expired(); });
    const auto is_its = [&](const std::weak_ptr<Connection>& open) { return open.lock()->client == client; };
    if (connections_.size() >= most_connections ||
        std::ranges::count_if(connections_, is_its) >= most_connections_of_a_client) {
      return;
    }
    const auto connection = std::make_shared<Connection>(std::move(socket), client, routes_);
    connections_.push_back(connection);
    connection->serve(patience_);
  }

  Routes routes_;
  Nanos patience_;
  asio::io_context loop_{1};
  tcp::acceptor listener_{loop_};
  tcp::endpoint peer_;
  asio::steady_timer pause_{loop_};
  std::vector<std::weak_ptr<Connection>> connections_;
  std::thread thread_;
};

HttpServer::HttpServer(const std::string& address, Routes routes, Nanos patience)
    : daemon_(std::make_unique<Daemon>(address, std::move(routes), patience)) {}

HttpServer::~HttpServer() = default;

const std::string& HttpServer::address() const { return daemon_->address; }

}  // namespace tsuite::monitor
