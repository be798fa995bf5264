// Sends profiles to Pyroscope.
#pragma once

#include <string>
#include <vector>

#include "monitor/io/http_client.hpp"
#include "monitor/io/worker.hpp"
#include "monitor/profiles/service_profiles.hpp"

namespace tsuite::monitor {

class Pusher {
 public:
  /// Throws Error if the URL, the tenant or a file is wrong. It does not call the server.
  Pusher(const PushSettings& settings, Log log);

  /// Returns at once.
  void push(const std::vector<ServiceProfile>& profiles, const std::string& hostname);
  /// Of profiles.
  Worker::Counts counts() const { return worker_.counts(); }

 private:
  std::string credentials() const;
  void deliver(const std::string& body, Nanos deadline);

  PushSettings settings_;
  std::vector<std::string> headers_;
  HttpClient client_;
  Worker worker_;
};

}  // namespace tsuite::monitor
