// pprof's profile.proto, compressed with gzip.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "common/render/profile/profile.hpp"

namespace tsuite {

class PprofWriter {
 public:
  struct SampleType {
    std::string name;  // "off_cpu"
    std::string unit;  // "nanoseconds"
  };

  /// The catalog may be null if no frame has an id.
  PprofWriter(const Catalog* catalog, LineFinder find_lines);

  /// Frames are root first, and there is a value for each sample type.
  void add(std::span<const ProfileFrame> frames, std::span<const std::int64_t> values,
           const ThreadName& thread);
  /// The file. pprof shows the last of the types unless it is told otherwise.
  std::string finish(std::span<const SampleType> types, std::span<const std::string> comments,
                     const TraceSummary& trace) &&;

 private:
  using MappingKey = std::pair<std::string_view, std::string_view>;  // its file and build id
  struct Mapping {
    std::uint64_t id = 0;
    std::uint64_t start = 0;
    std::uint64_t limit = 0;
    bool has_lines = false;
  };

  std::uint64_t string_id(std::string_view text);
  std::uint64_t function_id(std::string_view name, std::string_view file);
  /// The mapping of a frame, grown to hold it, and its address there.
  std::pair<Mapping*, std::uint64_t> place_of(const ProfileFrame& frame);
  std::uint64_t location_id(const ProfileFrame& frame);
  void write_mappings();

  const Catalog* catalog_;
  LineFinder find_lines_;
  std::string bytes_;
  std::unordered_map<std::string, std::uint64_t> strings_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> functions_;  // by name and file
  /// By id, leaf, in_kernel() and, without an id, name.
  std::map<std::tuple<FrameId, bool, bool, std::uint64_t>, std::uint64_t> locations_;
  std::map<MappingKey, Mapping> mappings_;
};

}  // namespace tsuite
