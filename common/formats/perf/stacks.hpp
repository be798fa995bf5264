// Passes a perf.data's mappings and call chains to the symbolizer.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "common/event/source.hpp"
#include "common/formats/file_source.hpp"
#include "common/formats/perf/header.hpp"
#include "common/symbols/process/mapping.hpp"
#include "common/symbols/symbolizer.hpp"

namespace tsuite::perf {

/// perf notes a binary's build id only if a sample's own instruction lay in it, so a file of tracepoints has
/// none for the binaries in its stacks. On the machine that made the file, they can still be found.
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

class Stacks {
 public:
  Stacks(const Header& header, const TraceInfo& info, Nanos start, const ReadOptions& options,
         Catalog& catalog);

  Symbolizer& symbolizer() { return symbolizer_; }
  /// An MMAP or MMAP2 record. False if it is damaged.
  bool on_mapping(const Record& record);
  /// A profile's sample without a chain gives a stack of one frame.
  StackId resolve(const Record& sample, const SampleParts& parts);
  StackId resolve(LocalTid pid, LocalTid tid, ByteSpan callchain);

  /// Chains that passed the limit on depth.
  std::uint64_t cut_short = 0;
  bool damaged_symbols = false;

 private:
  void load_chain(ByteSpan callchain);

  const Header& header_;
  Symbolizer symbolizer_;
  std::string kernel_release_;
  LocalBinaries local_binaries_;
  std::vector<std::uint64_t> chain_;
  std::vector<std::uint64_t> registers_;
};

}  // namespace tsuite::perf
