// Where a monitor's results go. Nothing here makes its caller wait for a disk or the network.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "monitor/incidents/incidents.hpp"
#include "monitor/io/http_server.hpp"
#include "monitor/profiles/pusher.hpp"

namespace tsuite::monitor {

class Outlets {
 public:
  /// Opens all of them, or throws Error.
  Outlets(const Settings& settings, const Log& log);

  /// Takes the metrics that change only at the end of a period.
  void publish(std::string metrics);
  void send(std::vector<ServiceProfile> profiles, const std::string& hostname);
  /// Null unless stalls are watched for.
  IncidentLog* incidents() { return incidents_ ? &*incidents_ : nullptr; }
  /// Where it listens, if it does.
  std::optional<std::string> address() const;

 private:
  struct Textfile {
    Folder folder;
    std::string name;
  };

  std::string page(std::string_view process_prefix) const;
  HttpServer::Reply health() const;

  Nanos longest_silence_;
  mutable std::mutex mutex_;  // for the next two
  std::string metrics_;
  std::optional<Nanos> published_;

  // Each thread comes after all that it uses.
  std::optional<IncidentLog> incidents_;
  std::optional<Pusher> pusher_;
  std::optional<Archive> profile_folder_;
  std::optional<Worker> profile_writer_;
  std::optional<Textfile> textfile_;
  std::optional<Worker> textfile_writer_;
  std::optional<HttpServer> server_;
};

}  // namespace tsuite::monitor
