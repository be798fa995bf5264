// What is mapped where in a process.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "common/symbols/process/mapping.hpp"

namespace tsuite {

class Binary;

struct Region {
  Mapping mapping;
  std::shared_ptr<Binary> binary;  // for code from a file

  std::uint64_t end() const { return mapping.start + mapping.length; }
  std::uint64_t file_offset(std::uint64_t address) const {
    return address - mapping.start + mapping.file_offset;
  }
  /// For code from a file: how far above the addresses that it was linked for it has been loaded.
  std::optional<std::uint64_t> load_bias() const;
};

class AddressSpace {
 public:
  /// Replaces whatever it overlaps: the kernel reports no unmapping.
  void map(Region region);
  const Region* find(std::uint64_t address) const;
  /// The nearest code from a file at or below an address: the one binary whose variables may be there.
  const Region* binary_below(std::uint64_t address) const;
  bool empty() const { return regions_.empty(); }

 private:
  void split_at(std::uint64_t address);

  std::map<std::uint64_t, Region> regions_;  // by start
};

/// Reads /proc/PID/maps.
std::vector<Mapping> parse_maps(std::string_view text);

}  // namespace tsuite
