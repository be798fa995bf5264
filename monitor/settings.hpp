// What a monitor is asked to do.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/units.hpp"

namespace tsuite::monitor {

/// Takes a message for the operator, from any thread.
using Log = std::function<void(std::string_view)>;

/// What threads are summed by.
enum class GroupBy : std::uint8_t { cgroup, comm };

struct Grouping {
  GroupBy by = GroupBy::cgroup;
  std::size_t most = 200;
};

struct FolderSettings {
  std::string path;
  std::uint64_t most_bytes = std::uint64_t{256} << 20U;
};

struct IncidentSettings {
  Nanos stall;
  Nanos last;  // how much of the past a recording holds
  FolderSettings folder;
  std::int64_t most_an_hour = 30;
};

struct PushSettings {
  std::string url;
  std::string tenant;
  std::string credentials_file;
  std::string authorities_file;  // in place of the system's
};

struct ProfileSettings {
  Nanos interval;
  std::optional<FolderSettings> folder;
  std::optional<PushSettings> push;
};

struct Settings {
  Nanos interval = 5_s;
  Grouping grouping;
  std::optional<std::string> listen;
  std::optional<std::string> textfile;
  std::optional<IncidentSettings> incidents;
  std::optional<ProfileSettings> profiles;
};

}  // namespace tsuite::monitor
