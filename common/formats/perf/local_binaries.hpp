// perf notes a binary's build id only if a sample's own instruction lay in it, so a file of tracepoints has
// none for the binaries in its stacks. On the machine that made the file, they can still be found.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "common/event/source.hpp"
#include "common/symbols/process/mapping.hpp"

namespace tsuite::perf {

class LocalBinaries {
 public:
  /// `start` is the time of the file's first event.
  LocalBinaries(const TraceInfo& info, Nanos start);

  /// That of the very file that was mapped, if it has not changed since the recording began; otherwise empty.
  std::string build_id(const Mapping& mapping, std::uint64_t generation);

 private:
  std::string look_up(const Mapping& mapping, std::uint64_t generation) const;

  std::optional<Nanos> wall_start_;  // nothing if the file is from elsewhere
  std::map<std::tuple<std::string, std::uint32_t, std::uint32_t, std::uint64_t, std::uint64_t>, std::string>
      known_;
};

}  // namespace tsuite::perf
