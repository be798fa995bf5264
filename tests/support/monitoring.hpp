// The other ends of a monitor's outlets, all on loopback.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "tests/support/process.hpp"

namespace tsuite::test {

/// A connection to 127.0.0.1, whose reads give up after half a minute; closed if it is refused. It comes
/// from 127.0.0.`client`.
Fd connect_to(int port, unsigned client = 1);
/// The whole reply, with its headers; empty if there is none.
std::string http_exchange(int port, std::string_view request);
/// The body.
std::string http_get(int port, std::string_view path);
/// The port in the first "127.0.0.1:PORT" of the text.
int port_in(std::string_view text);
/// One that was free a moment ago.
int free_port();

/// The sum of the samples of a metric whose labels hold all of `parts`.
double metric(std::string_view page, std::string_view name, std::initializer_list<std::string> parts = {});
/// Each line of the text that is a whole JSON object.
std::vector<Json> json_lines(std::string_view text);

/// tests/support/pyroscope.py. It needs python3.
class PyroscopeStandIn {
 public:
  explicit PyroscopeStandIn(std::vector<std::string> options = {});

  std::string url(const std::string& scheme = "http") const;
  /// Those that it has accepted, decoded.
  std::vector<Json> profiles() const { return json_lines(process_.out()); }

 private:
  Process process_;
};

}  // namespace tsuite::test
