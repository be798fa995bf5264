// Serves a few fixed paths, within bounds. Boost.Beast stays behind this header.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/base/units.hpp"

namespace tsuite::monitor {

class HttpServer {
 public:
  struct Reply {
    unsigned status = 200;
    const char* content_type = "text/plain; charset=utf-8";
    std::string body;
  };
  /// By path. They are called on the server's own thread, for GET and HEAD.
  using Routes = std::map<std::string, std::function<Reply()>, std::less<>>;

  static constexpr unsigned most_connections = 32;
  static constexpr unsigned most_connections_of_a_client = 8;
  static constexpr std::size_t most_request_bytes = 16384;

  /// `address` is numeric, such as "127.0.0.1:9464" or "[::1]:9464"; port 0 takes any that is free. A
  /// connection serves one request, and is cut after `patience`. Throws Error.
  HttpServer(const std::string& address, Routes routes, Nanos patience = 10_s);
  ~HttpServer();

  /// With the port that it got.
  const std::string& address() const;

 private:
  class Daemon;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace tsuite::monitor
