// Passes a perf.data's mappings and call chains to the symbolizer.
#pragma once

#include <cstdint>
#include <vector>

#include "common/formats/perf/header.hpp"
#include "common/formats/perf/local_binaries.hpp"
#include "common/symbols/symbolizer.hpp"
#include "common/formats/file_source.hpp"

namespace tsuite::perf {

class Stacks {
 public:
  Stacks(const Header& header, const TraceInfo& info, Nanos start, const ReadOptions& options,
         Catalog& catalog);

  Symbolizer& symbolizer() { return symbolizer_; }
  /// An MMAP or MMAP2 record. False if it is damaged.
  bool on_mapping(const Record& record);
  /// A profile's sample without a chain gives a stack of one frame.
  StackId resolve(const Record& sample, const SampleParts& parts);

  /// Chains that passed the limit on depth.
  std::uint64_t cut_short = 0;
  bool damaged_symbols = false;

 private:
  const Header& header_;
  Symbolizer symbolizer_;
  std::string kernel_release_;
  LocalBinaries local_binaries_;
  std::vector<std::uint64_t> chain_;
  std::vector<std::uint64_t> registers_;
};

}  // namespace tsuite::perf
