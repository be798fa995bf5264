// What the fuzz targets share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tsuite::test {

inline std::string_view fuzz_input(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// Reads a file through the timeline. An Error is a right answer; a broken promise of Source aborts.
void read_untrusted(std::string_view file);

/// A recording's chunks without their compression and checksums, which a fuzzer could not get past: for each
/// a byte for its type, two for its length, and its body. These two convert.
std::string recording_of_bare_chunks(std::string_view chunks);
std::string bare_chunks_of(std::string_view file);

}  // namespace tsuite::test
