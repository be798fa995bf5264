// A part of an address space, as the kernel's records tell it to the symbolizer.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/units.hpp"

namespace tsuite {

/// A mapping of a process, from PERF_RECORD_MMAP, MMAP2 or /proc.
struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t file_offset = 0;
  std::string path;
  std::string build_id;  // in hexadecimal; a record has this or the device and inode
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  std::uint64_t inode = 0;
  bool executable = true;
  bool shared = false;  // Only /proc tells this.
  /// The time of a live record, if known. An inode that has changed since may be another file by now.
  Nanos time;
};

}  // namespace tsuite
